package jobspec

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/twine/twine/structs"
)

// A decoder turns a value that is known and not null into a field's type.
// The elements of the value may still be either.
type decoder[T any] func(cty.Value) (T, error)

// standIn takes the place of an element that is unknown, so that the others are checked.
const standIn = "unknown"

func primitive(value cty.Value) (string, error) {
	switch {
	case !value.IsKnown():
		return standIn, nil
	case value.IsNull():
		return "", errors.New("a value is needed, not null")
	case !value.Type().IsPrimitiveType():
		return "", errors.New("one value is needed, not a list or a map")
	}

	converted, err := convert.Convert(value, cty.String)
	if err != nil {
		return "", err
	}
	return converted.AsString(), nil
}

func word[T ~string](value cty.Value) (T, error) {
	plain, err := text(value)
	return T(plain), err
}

// text decodes a string, a number or a boolean as it is.
func text(value cty.Value) (string, error) {
	plain, err := primitive(value)
	switch reference := firstReference(plain); {
	case reference == "":
		return plain, err
	case strings.HasPrefix(reference, "port."):
		return "", errors.New(`${port.NAME} works only in a command, in env and in work_dir; a check takes port = "NAME"`)
	default:
		return "", fmt.Errorf("${%.80s} works only in a command, in env and in work_dir", reference)
	}
}

// parsed decodes the text of a value with parse.
func parsed[T any](parse func(string) (T, error)) decoder[T] {
	return func(value cty.Value) (T, error) {
		// Writing a number out at HCL's own precision would take a third of a large file's time.
		if value.Type() == cty.Number {
			number, _ := value.AsBigFloat().Float64()
			return parse(strconv.FormatFloat(number, 'f', -1, 64))
		}

		plain, err := text(value)
		if err != nil {
			var none T
			return none, err
		}
		return parse(plain)
	}
}

func parseWholeNumber(plain string) (int, error) {
	number, err := strconv.ParseInt(strings.TrimSpace(plain), 10, 32)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%s is out of range; no field takes a number past %d", quote(plain), math.MaxInt32)
	case err != nil:
		return 0, fmt.Errorf("%s is not a whole number", quote(plain))
	}
	return int(number), nil
}

func parseNumber(plain string) (float64, error) {
	number, err := strconv.ParseFloat(strings.TrimSpace(plain), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, fmt.Errorf("%s is not a number, such as 100 or 0.5", quote(plain))
	}
	return number, nil
}

// parseShare reads 0.6 and "60%" alike.
func parseShare(plain string) (float64, error) {
	digits, percent := strings.CutSuffix(strings.TrimSpace(plain), "%")
	number, err := parseNumber(digits)
	if err != nil {
		return 0, fmt.Errorf(`%s is not a number or a percentage, such as 0.6 or "60%%"`, quote(plain))
	}
	if percent {
		number /= 100
	}
	return number, nil
}

func parseBoolean(plain string) (bool, error) {
	if plain != "true" && plain != "false" {
		return false, fmt.Errorf("%s is not true or false", quote(plain))
	}
	return plain == "true", nil
}

var (
	wholeNumber = parsed(parseWholeNumber)
	cores       = parsed(structs.ParseCPU)
	size        = parsed(structs.ParseBytes)
	duration    = parsed(structs.ParseDuration)
	budget      = parsed(structs.ParseBudget)
	gpus        = parsed(structs.ParseGPU)
	watts       = parsed(structs.ParseWatts)
	speed       = parsed(structs.ParseRRU)
	number      = parsed(parseNumber)
	share       = parsed(parseShare)
	boolean     = parsed(parseBoolean)
)

// pointer is for a field whose zero has a meaning of its own.
func pointer[T any](decode decoder[T]) decoder[*T] {
	return func(value cty.Value) (*T, error) {
		decoded, err := decode(value)
		return &decoded, err
	}
}

// nonZero is for a field whose zero means "not set", and so would turn into the default in silence.
func nonZero[T comparable](decode decoder[T]) decoder[T] {
	return func(value cty.Value) (T, error) {
		var zero T
		decoded, err := decode(value)
		if err == nil && decoded == zero {
			err = errors.New("it cannot be zero or empty; leave it out to get the default")
		}
		return decoded, err
	}
}
