package command

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
)

// table is rows of cells, to be printed in aligned columns.
type table [][]string

func newTable(headings ...string) *table { return &table{headings} }

func (t *table) add(cells ...any) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		// An empty cell would shift the columns for awk, and a tab for everyone.
		row[i] = cmp.Or(strings.ReplaceAll(printable(fmt.Sprint(cell)), "\t", " "), "-")
	}
	*t = append(*t, row)
}

// addIf adds a row of a name and its value, unless the value is empty.
func (t *table) addIf(name, value string) {
	if value != "" {
		t.add(name, value)
	}
}

// dropIfEmpty removes the columns with these headings where no row has a value in them.
func (t *table) dropIfEmpty(headings ...string) {
	for _, heading := range headings {
		at := slices.Index((*t)[0], heading)
		if slices.ContainsFunc((*t)[1:], func(row []string) bool { return row[at] != "-" }) {
			continue
		}
		for i, row := range *t {
			(*t)[i] = slices.Delete(row, at, at+1)
		}
	}
}

func (c *console) printTable(t *table) error {
	buffered := bufio.NewWriter(c.out)
	aligned := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	for _, row := range *t {
		// The buffer keeps the first error for its Flush.
		_, _ = fmt.Fprintln(aligned, strings.Join(row, "\t"))
	}
	return cmp.Or(aligned.Flush(), buffered.Flush())
}

// printList prints items as JSON, or as a table with a row for each. The optional
// columns are shown only if some row has a value in them.
func printList[T any](c *console, items []T, t *table, row func(T) []any, optional ...string) error {
	if c.json {
		return c.printJSON(append([]T{}, items...)) // No items are [], never null.
	}

	for _, item := range items {
		t.add(row(item)...)
	}
	t.dropIfEmpty(optional...)
	return c.printTable(t)
}

// onlyIf returns a cell that is empty unless it is shown.
func onlyIf(shown bool, cell any) any {
	if !shown {
		return ""
	}
	return cell
}

func unlessZero[T ~int | ~int64](amount T) any { return onlyIf(amount != 0, amount) }

func ifSet[T any](value *T) any {
	if value == nil {
		return ""
	}
	return *value
}

// addUnlessDefault adds a row of a name and its value, unless that is unset or the default.
func addUnlessDefault[T comparable](t *table, name string, value *T, fallback T) {
	if value != nil && *value != fallback {
		t.add(name, *value)
	}
}
