package structs

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Duration is a length of time. In JSON it is a string such as "1m30s".
type Duration time.Duration

// spaceByUnit matches the spaces of "1 m 30 s", and not that of "1 5s".
var spaceByUnit = regexp.MustCompile(`(\pL)\p{Zs}+(\d)|\p{Zs}+(\pL)`)

// ParseDuration reads a length of time such as "30s", "1.5h" or "1m30s".
func ParseDuration(text string) (Duration, error) {
	compact := strings.TrimSpace(text)
	for range 2 { // Matches cannot overlap, and one letter may have a space on each side.
		compact = spaceByUnit.ReplaceAllString(compact, "$1$2$3")
	}

	length, err := time.ParseDuration(compact)
	if err == nil && length >= 0 {
		return Duration(length), nil
	}

	const wanted = `a length of time, such as "500ms", "30s", "10m" or "1h30m"`
	number, unit, err := splitQuantity(text, wanted)
	if err != nil {
		return 0, err
	}

	switch unit {
	case "":
		return 0, invalid(`%s has no unit; did you mean "%ss"?`, quote(text), formatNumber(number))
	case "d", "day", "days":
		return 0, invalid(`%s is in days, but the largest unit is hours; write "%sh"`,
			quote(text), formatNumber(number*24))
	case "ms", "s", "m", "h":
		return 0, invalid("%s is too long", quote(text))
	}
	return 0, invalid("%s is not %s", quote(text), wanted)
}

// Std returns d as the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// String returns the exact length without zeros at its end: "10m", not "10m0s".
// Spec hashes are made from it, so it can never change.
func (d Duration) String() string {
	text := d.Std().String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// MarshalJSON writes the length as a string.
func (d Duration) MarshalJSON() ([]byte, error) { return strconv.AppendQuote(nil, d.String()), nil }

// UnmarshalJSON reads a string such as "1m30s".
func (d *Duration) UnmarshalJSON(data []byte) error { return unmarshalWith(ParseDuration, data, d) }
