package pack

import (
	"fmt"
	"regexp"
	"strings"
)

// eitherWay matches a number such as 1,024, whose mark may be a decimal one or may group thousands.
var eitherWay = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}($|[^\deE])`)

// decimalMark returns the mark that the sheet's numbers show to be the decimal one. If
// they do not, it goes by the separator: spreadsheets use ";" where "," is taken.
func (s *sheet) decimalMark() string {
	var comma, point bool
	for _, row := range s.rows {
		for _, column := range []int{cpuColumn, memoryColumn, gpuColumn, idleColumn, peakColumn} {
			if cell := row.cells[column]; strings.ContainsAny(cell, ".,") && !eitherWay.MatchString(cell) {
				comma, point = comma || strings.Contains(cell, ","), point || strings.Contains(cell, ".")
			}
		}
	}

	if comma && !point || comma == point && s.separator == ';' {
		return ","
	}
	return "."
}

// parseNumber gives parse the cell with a decimal point.
func parseNumber[T any](cell, mark string, parse func(string) (T, error)) (T, error) {
	var none T
	switch {
	case strings.Count(cell, ",")+strings.Count(cell, ".") > 1:
		return none, fmt.Errorf("%.40q has more than one \",\" or \".\"; write it with no separator of thousands", cell)
	case !strings.Contains(cell, mark) && eitherWay.MatchString(cell):
		return none, fmt.Errorf("%.40q is ambiguous; write %.40q or %.40q", cell,
			strings.NewReplacer(",", "", ".", "").Replace(cell), strings.NewReplacer(",", mark, ".", mark).Replace(cell))
	}
	return parse(strings.Replace(cell, ",", ".", 1))
}
