package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/twine/twine/command/bench/contest"
)

const mebibyte = 1 << 20

// table is rows of cells. One with no cell parts two tables.
type table [][]string

func (rows *table) add(cells ...string) { *rows = append(*rows, cells) }

// print ends with how the figures were measured, and on what.
func (rows *table) print(t *trial, out io.Writer, method string, values ...any) {
	aligned := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, cells := range *rows {
		_, _ = fmt.Fprintln(aligned, strings.Join(cells, "\t")) // Flush has the error.
	}
	t.check(aligned.Flush())

	_, err := fmt.Fprintf(out, "%s\nMachine: %s\n\n", fmt.Sprintf(method, values...), describeMachine(t))
	t.check(err)
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }
func seconds(d time.Duration) string      { return fmt.Sprintf("%.2f s", d.Seconds()) }
func mebibytes(bytes uint64) string       { return fmt.Sprintf("%.0f MiB", float64(bytes)/mebibyte) }

// ratio is a dash where either was not measured.
func ratio[V ~int64 | ~uint64](a, b V) string {
	if a == 0 || b == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1fx", float64(a)/float64(b))
}

func percentiles(samples []time.Duration) (cells []string) {
	for _, percent := range []int{50, 90, 99} {
		cells = append(cells, milliseconds(contest.Percentile(samples, percent)))
	}
	return cells
}

func serversName(count int) string {
	if count == 1 {
		return "1 server"
	}
	return fmt.Sprintf("%d servers", count)
}
