package structs

import (
	"math"
	"strconv"
	"strings"
)

// CPU is processor time in thousandths of a core. In JSON it is a number of cores.
type CPU int64

// Core is one whole core.
const Core CPU = 1000

// maxCores keeps every amount exact in a float64, which is how JSON carries it.
const maxCores = 1e12

// ParseCPU reads a number of cores, such as "0.25", to the nearest thousandth.
func ParseCPU(text string) (CPU, error) {
	cores, unit, err := splitQuantity(text, "a number of cores, such as 0.5")
	if err != nil {
		return 0, err
	}

	switch strings.ToLower(unit) {
	case "", "core", "cores":
	case "m":
		return 0, invalid("%s has a unit, but CPU is a number of cores; did you mean %s?",
			quote(text), formatNumber(cores/1000))
	default:
		return 0, invalid("%s has a unit, but CPU is a number of cores, such as 0.5", quote(text))
	}

	if cores > maxCores {
		return 0, invalid("%s is too many cores", quote(text))
	}
	if cores > 0 && cores < 0.001 {
		return 0, invalid("%s is less than the smallest share of a core, 0.001", quote(text))
	}
	return CPU(math.Round(cores * float64(Core))), nil
}

// String returns the number of cores, such as "0.25".
func (c CPU) String() string {
	return strconv.FormatFloat(float64(c)/float64(Core), 'f', -1, 64)
}

// MarshalJSON writes the number of cores.
func (c CPU) MarshalJSON() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalJSON reads a number of cores, bare or in a string.
func (c *CPU) UnmarshalJSON(data []byte) error { return unmarshalWith(ParseCPU, data, c) }
