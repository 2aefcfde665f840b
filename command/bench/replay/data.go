package replay

import (
	"archive/tar"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/twine/twine/structs"
)

// The files of a data folder.
const (
	CurvesFile  = "power/specpower_curves.csv"
	UsageFile   = "usage/GCD_VMs.tar.gz"
	GoogleFile  = "load/google2019_instance_usage_grouped_300_seconds_month.csv"
	AlibabaFile = "load/alibaba2018_machine_usage_days_1_to_8_grouped_300_seconds.csv"
)

// firstYear leaves out older servers, which drew far more of their peak when idle than any that is bought now.
const firstYear = 2018

// Data is what a replay reads.
type Data struct {
	// Curves have a server's draw at each tenth of its load, from idle.
	Curves [][]structs.Watts
	// Usage has series of one length, each of which says how far one job is above or below the common load.
	Usage           []Series
	Google, Alibaba Series
}

// Read reads a data folder.
func Read(dir string) (*Data, error) {
	var data Data
	var faults [4]error
	data.Curves, faults[0] = readFile(dir, CurvesFile, readCurves)
	data.Usage, faults[1] = readFile(dir, UsageFile, readUsage)
	data.Google, faults[2] = readFile(dir, GoogleFile, loadReader("avg_cpu", 1))
	data.Alibaba, faults[3] = readFile(dir, AlibabaFile, loadReader("cpu_util_percent", 100))
	return &data, errors.Join(faults[:]...)
}

func readFile[T any](dir, name string, read func(io.Reader) (T, error)) (content T, err error) {
	file, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return content, err
	}
	defer file.Close()

	if content, err = read(file); err != nil {
		return content, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return content, nil
}

// readColumns returns the cells under the headings, for each row of a CSV file.
func readColumns(file io.Reader, headings ...string) ([][]string, error) {
	records, err := csv.NewReader(file).ReadAll()
	if err != nil {
		return nil, err
	}
	if len(records) < 2 {
		return nil, errors.New("it needs a header and a row")
	}

	rows := make([][]string, len(records)-1)
	for _, heading := range headings {
		place := slices.Index(records[0], heading)
		if place < 0 {
			return nil, fmt.Errorf("it has no column %q", heading)
		}
		for i := range rows {
			rows[i] = append(rows[i], records[i+1][place])
		}
	}
	return rows, nil
}

func parseShare(text string, whole float64) (float64, error) {
	if number, err := strconv.ParseFloat(text, 64); err == nil && number > 0 && number <= whole {
		return number / whole, nil
	}
	return 0, fmt.Errorf("%.40q is not a load above 0 and up to %g", text, whole)
}

func loadReader(heading string, whole float64) func(io.Reader) (Series, error) {
	return func(file io.Reader) (Series, error) {
		rows, err := readColumns(file, heading)
		loads := make(Series, len(rows))
		for i, row := range rows {
			if loads[i], err = parseShare(row[0], whole); err != nil {
				return nil, fmt.Errorf("line %d: %w", i+2, err)
			}
		}
		return loads, err
	}
}

func readCurves(file io.Reader) (curves [][]structs.Watts, err error) {
	headings := []string{"Hardware_Availability", "ActiveIdle"}
	for percent := 10; percent <= 100; percent += 10 {
		headings = append(headings, fmt.Sprintf("%d_AvgPower", percent))
	}
	rows, err := readColumns(file, headings...)
	if err != nil {
		return nil, err
	}

	for i, row := range rows {
		year, draws, err := parseServer(row)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+2, err)
		}
		if year >= firstYear {
			curves = append(curves, draws)
		}
	}
	if len(curves) == 0 {
		return nil, fmt.Errorf("it has no server from %d on", firstYear)
	}
	return curves, nil
}

func parseServer(row []string) (year int, draws []structs.Watts, err error) {
	_, digits, _ := strings.Cut(row[0], "-")
	if year, err = strconv.Atoi(digits); err != nil {
		return 0, nil, fmt.Errorf("%.40q is not a month such as Jun-2019", row[0])
	}

	draws = make([]structs.Watts, len(row)-1)
	for i := range draws {
		if draws[i], err = structs.ParseWatts(row[i+1]); err != nil {
			return 0, nil, err
		}
	}
	if !slices.IsSorted(draws) || draws[0] == slices.Max(draws) {
		return 0, nil, errors.New("the draw does not rise with the load")
	}
	return year, draws, nil
}

// ReadUsage returns the series of a data folder as they were recorded, as shares of CPU and of memory.
func ReadUsage(dir string) (cpu, memory []Series, err error) {
	if cpu, err = readFile(dir, UsageFile, func(file io.Reader) ([]Series, error) { return readArchive(file, 0) }); err != nil {
		return nil, nil, err
	}
	memory, err = readFile(dir, UsageFile, func(file io.Reader) ([]Series, error) { return readArchive(file, 1) })
	return cpu, memory, err
}

func readUsage(file io.Reader) ([]Series, error) {
	all, err := readArchive(file, 0)
	if err != nil {
		return nil, err
	}
	return relative(all), nil
}

// readArchive reads one column of an archive of files, each of whose lines has a percentage of CPU and one of memory.
func readArchive(file io.Reader, column int) (all []Series, err error) {
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}

	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && len(all) == 0:
			return nil, errors.New("it has no series")
		case errors.Is(err, io.EOF):
			return all, nil
		case err != nil:
			return nil, err
		case header.Typeflag != tar.TypeReg:
			continue
		}

		series, err := readSeries(archive, column)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", header.Name, err)
		}
		if all = append(all, series); len(series) == 0 || len(series) != len(all[0]) {
			return nil, fmt.Errorf("%s has %d lines; every series needs as many as the first, and some", header.Name, len(series))
		}
	}
}

// mostOf has the highest share in each column. A series is a sum over a job, and only its CPU was filtered.
var mostOf = [...]float64{1, 8}

func readSeries(file io.Reader, column int) (series Series, err error) {
	text, err := io.ReadAll(file)
	for line := range strings.Lines(string(text)) {
		if cells := strings.Fields(line); len(cells) > column {
			share, err := parseShare(cells[column], 100*mostOf[column])
			if err != nil {
				return nil, err
			}
			series = append(series, share*mostOf[column])
		}
	}
	return series, err
}
