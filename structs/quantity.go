package structs

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

var quantityPattern = regexp.MustCompile(`^(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\p{Zs}*([A-Za-z%]*)$`)

// splitQuantity takes text apart into a finite number that is not negative and
// a unit, which may be empty. An error says that text is not what is wanted.
func splitQuantity(text, wanted string) (number float64, unit string, err error) {
	parts := quantityPattern.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return 0, "", invalid("%s is not %s", quote(text), wanted)
	}

	number, err = strconv.ParseFloat(parts[1], 64)
	switch {
	case number < 0:
		return 0, "", invalid("%s is negative; give %s", quote(text), wanted)
	case err != nil:
		return 0, "", invalid("%s is too large", quote(text))
	}
	return number, parts[2], nil
}

// formatNumber writes a number in its shortest form.
func formatNumber(number float64) string { return strconv.FormatFloat(number, 'g', 12, 64) }

// unmarshalWith gives parse the text of a JSON string or number. By the
// convention of encoding/json, null changes nothing.
func unmarshalWith[T any](parse func(string) (T, error), data []byte, into *T) error {
	text := string(data)
	if text == "null" {
		return nil
	}
	if strings.HasPrefix(text, `"`) {
		if err := json.Unmarshal(data, &text); err != nil {
			return err
		}
	}

	value, err := parse(text)
	if err != nil {
		return err
	}
	*into = value
	return nil
}
