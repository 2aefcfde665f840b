package structs

// Bytes is a size. In JSON it is written as a number of bytes, and read from
// that or from a string such as "256MiB".
type Bytes int64

// The binary units of size.
const (
	KiB Bytes = 1 << (10 * (iota + 1))
	MiB
	GiB
	TiB
)
