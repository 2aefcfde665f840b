package structs

import "strconv"

// CPU is processor time in thousandths of a core. In JSON it is a number of cores.
type CPU int64

// Core is one whole core.
const Core CPU = 1000

// String returns the number of cores, such as "0.25".
func (c CPU) String() string {
	return strconv.FormatFloat(float64(c)/float64(Core), 'f', -1, 64)
}
