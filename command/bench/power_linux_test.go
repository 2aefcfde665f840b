package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"io"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/twine/twine/command/bench/replay"
)

// powerData makes a data folder of invented figures.
func powerData(t *testing.T, googleRows string) string {
	t.Helper()
	var usage bytes.Buffer
	zipped := gzip.NewWriter(&usage)
	archive := tar.NewWriter(zipped)
	series := fstest.MapFS{"jobs/a": {Data: []byte("10 5\n12 5\n")}, "jobs/b": {Data: []byte("40 5\n30 5\n")}}

	curves := "Hardware_Availability,ActiveIdle,10_AvgPower,20_AvgPower,30_AvgPower,40_AvgPower,50_AvgPower," +
		"60_AvgPower,70_AvgPower,80_AvgPower,90_AvgPower,100_AvgPower\nMay-2020,40,60,70,80,90,100,120,140,160,180,200\n"
	if err := cmp.Or(archive.AddFS(series), archive.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}

	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		replay.UsageFile:   {Data: usage.Bytes()},
		replay.CurvesFile:  {Data: []byte(curves)},
		replay.GoogleFile:  {Data: []byte("avg_cpu\n" + googleRows)},
		replay.AlibabaFile: {Data: []byte("cpu_util_percent\n20\n30\n20\n")},
	}); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestAPowerReplayNamesTheLineThatItCannotRead(t *testing.T) {
	var progress strings.Builder
	code := run([]string{"power", "-data", powerData(t, "0.4\n50\n")}, io.Discard, &progress)
	if code != 1 || !strings.Contains(progress.String(), `month.csv: line 3: "50" is not a load`) {
		t.Errorf("the exit code is %d, after %q", code, &progress)
	}
}
