package structs

import (
	"math"
	"strconv"
	"strings"
)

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

// sizePrefixes are the first letters of the units, each one power above the last.
const sizePrefixes = "KMGTP"

// ParseBytes reads a size such as "256MiB", "1.5 Gi" or "500MB". It refuses
// what programs disagree on: a unit of one letter, and a bare number so small
// that its writer cannot have meant bytes.
func ParseBytes(text string) (Bytes, error) {
	number, unit, err := splitQuantity(text, `a size, such as "256MiB" or "1.5GB"`)
	if err != nil {
		return 0, err
	}

	written, upper := formatNumber(number), strings.ToUpper(unit)
	if unit == "" && number > 0 && number < float64(MiB) {
		return 0, invalid(`%s has no unit; did you mean "%sMiB" or "%sGiB"?`, quote(text), written, written)
	}
	if len(unit) == 1 && strings.Contains(sizePrefixes, upper) {
		return 0, invalid(`%s has an ambiguous unit; did you mean "%s%siB"? The decimal unit is %sB`,
			quote(text), written, upper, upper)
	}

	scale := sizeOfUnit(upper)
	if scale == 0 {
		return 0, invalid("%s has an unknown unit; use B, KB, MB, GB, TB, or KiB, MiB, GiB, TiB", quote(text))
	}

	size := number * scale
	switch {
	case size >= math.MaxInt64:
		return 0, invalid("%s is too large", quote(text))
	case size > 0 && size < 1:
		return 0, invalid("%s is less than one byte", quote(text))
	}
	return Bytes(math.Round(size)), nil
}

// sizeOfUnit returns the bytes in a unit that is written in capitals, or zero.
func sizeOfUnit(unit string) float64 {
	if unit == "" || unit == "B" {
		return 1
	}

	power := float64(strings.IndexByte(sizePrefixes, unit[0]) + 1)
	switch suffix := unit[1:]; {
	case power == 0:
		return 0
	case suffix == "B":
		return math.Pow(1000, power)
	case suffix == "I" || suffix == "IB":
		return math.Pow(1024, power)
	}
	return 0
}

// String returns the size for people to read, to two decimal places: "256MiB",
// "15.62GiB", or "500MB" for a size that is round only in decimal units.
func (b Bytes) String() string {
	base, suffix := 1024.0, "iB"
	if b%1e6 == 0 && b%MiB != 0 {
		base, suffix = 1000, "B"
	}

	number, unit := float64(b), "B"
	for _, prefix := range sizePrefixes {
		if math.Abs(number) < base {
			break
		}
		number, unit = number/base, string(prefix)+suffix
	}
	return formatNumber(math.Round(number*100)/100) + unit
}

// UnmarshalJSON reads a size in a string, or a number of bytes. That number may
// be small, because whatever is written must be read back.
func (b *Bytes) UnmarshalJSON(data []byte) error {
	if size, err := strconv.ParseUint(string(data), 10, 63); err == nil {
		*b = Bytes(size)
		return nil
	}
	return unmarshalWith(ParseBytes, data, b)
}
