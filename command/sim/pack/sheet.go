package pack

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobspec"
)

// The bounds on an input file.
const (
	maxFileBytes = 64 * structs.MiB
	maxLineBytes = 16 << 10
	// maxTitleRows bounds the search for the header.
	maxTitleRows = 20
)

// The columns, by their place in columns and in a row's cells.
const (
	nameColumn = iota
	cpuColumn
	memoryColumn
	gpuColumn
	modelColumn
	idleColumn
	peakColumn
)

var columns = [...]string{"name", "cpu", "memory", "gpu", "gpu_model", "power_idle", "power_peak"}

// The columns of a file of machines or tasks, and of a file of shapes.
var itemColumns, shapeColumns = columns[:idleColumn], columns[:]

// sheet is the text of an input's cells.
type sheet struct {
	path      string
	separator rune
	// columns are the first so many of all columns.
	columns []string
	// places says where each of the columns is in a record, or is -1.
	places [len(columns)]int
	// ignored are the headings of other columns.
	ignored []string
	rows    []row
}

type row struct {
	line  int
	cells [len(columns)]string
}

func (s *sheet) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", s.path, line, fmt.Errorf(format, args...))
}

func readSheet(path string, columns []string, maxRows int) (*sheet, error) {
	text, err := jobspec.ReadText(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	text = strings.ReplaceAll(text, "\r", "\n")

	s, number := &sheet{path: path, columns: columns}, 0
	for line := range strings.Lines(text) {
		if number++; len(line) > maxLineBytes {
			return nil, s.errorf(number, "the line is longer than the limit of %d bytes", maxLineBytes)
		}
	}

	reader, header, err := s.findHeader(text)
	if err != nil {
		return nil, err
	}
	line, _ := reader.FieldPos(0)
	if err := s.readHeader(header, line); err != nil {
		return nil, err
	}
	return s, s.readRows(reader, len(header), maxRows)
}

// findHeader returns the header, and a reader of what follows it. The separator is the
// one that makes a header. Above it may be titles, which have one cell: anything more
// could be a row that sorting has moved there.
func (s *sheet) findHeader(text string) (*csv.Reader, []string, error) {
	for _, s.separator = range ",;\t" {
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = s.separator, -1, s.separator != '\t'

		for range maxTitleRows {
			record, err := reader.Read()
			if err != nil {
				break
			}
			if filled(record) <= 1 {
				continue
			}
			if slices.ContainsFunc(record, func(cell string) bool { return s.columnOf(cell) >= 0 }) {
				return reader, record, nil
			}
			break
		}
	}
	return nil, nil, s.errorf(1, "the file does not start with a header; it needs the line %s", strings.Join(s.columns, ","))
}

func filled(record []string) (count int) {
	for _, cell := range record {
		if strings.TrimSpace(cell) != "" {
			count++
		}
	}
	return count
}

func (s *sheet) columnOf(heading string) int {
	words := strings.Fields(strings.ReplaceAll(strings.ToLower(heading), "-", " "))
	return slices.Index(s.columns, strings.Join(words, "_"))
}

func (s *sheet) readHeader(header []string, line int) error {
	for column := range s.places {
		s.places[column] = -1
	}

	for place, heading := range header {
		switch column := s.columnOf(heading); {
		case column >= 0 && s.places[column] >= 0:
			return s.errorf(line, "the header has the column %q twice", columns[column])
		case column >= 0:
			s.places[column] = place
		case strings.TrimSpace(heading) != "":
			s.ignored = append(s.ignored, strings.TrimSpace(heading))
		}
	}

	// The GPU columns may be left out, unless another column may be one of them misspelt.
	for column, place := range s.places[:len(s.columns)] {
		switch optional := column == gpuColumn || column == modelColumn; {
		case place >= 0:
		case len(s.ignored) > 0 && optional:
			return s.errorf(line, "the header has no column %q, and has %.40q, which may be meant for it: "+
				"rename or remove that, or add a column %[1]q, whose cells may be empty", columns[column], s.ignored[0])
		case len(s.ignored) > 0:
			return s.errorf(line, "the header has no column %q, and has %.40q, which is not one of %s",
				columns[column], s.ignored[0], strings.Join(s.columns, ", "))
		case !optional:
			return s.errorf(line, "the header has no column %q", columns[column])
		}
	}
	return nil
}

func (s *sheet) readRows(reader *csv.Reader, width, maxRows int) error {
	reader.ReuseRecord = true
	for {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if fault, ok := errors.AsType[*csv.ParseError](err); ok {
			return s.errorf(fault.StartLine, "%w", fault.Err)
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", s.path, err)
		}

		var next row
		switch next.line, _ = reader.FieldPos(0); {
		case filled(record) == 0:
			continue
		case len(s.rows) == maxRows:
			return s.errorf(next.line, "the file has more than the limit of %d rows", maxRows)
		case len(record) > width:
			return s.errorf(next.line, "the row has %d cells, and the header %d; a value with %q in it needs quotes",
				len(record), width, s.separator)
		}

		for column, place := range s.places {
			if place >= 0 && place < len(record) {
				next.cells[column] = strings.TrimSpace(record[place])
			}
		}
		s.rows = append(s.rows, next)
	}
}
