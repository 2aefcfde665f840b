package command

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/structs"
)

// parser reads a flag's value. The library's own take 010 as eight, and refuse in the words of Go.
type parser[T any] func(text string) (T, error)

// parsedFlag is a flag whose Config is its parser.
type parsedFlag[T any] = cli.FlagBase[T, parser[T], parsedValue[T]]

// parsedValue is both the cli.ValueCreator and the cli.Value of a parsedFlag.
type parsedValue[T any] struct {
	into  *T
	parse parser[T]
}

func (parsedValue[T]) Create(value T, into *T, parse parser[T]) cli.Value {
	*into = value
	return parsedValue[T]{into: into, parse: parse}
}

// ToString writes a default for the help. A zero value is a flag that has none.
func (parsedValue[T]) ToString(value T) string {
	if reflect.ValueOf(&value).Elem().IsZero() {
		return ""
	}
	return fmt.Sprint(value)
}

func (v parsedValue[T]) String() string { return v.ToString(*v.into) }
func (v parsedValue[T]) Get() any       { return *v.into }

func (v parsedValue[T]) Set(text string) (err error) {
	*v.into, err = v.parse(text)
	return err
}

// flagValue returns the value of a parsedFlag.
func flagValue[T any](cmd *cli.Command, name string) T {
	value, _ := cmd.Value(name).(T)
	return value
}

// ifGiven returns nil for a flag that is not given.
func ifGiven[T any](cmd *cli.Command, name string) *T {
	if !cmd.IsSet(name) {
		return nil
	}
	return new(flagValue[T](cmd, name))
}

func wholeNumberIn(least, most int) parser[int] {
	return func(text string) (int, error) {
		number, err := strconv.Atoi(text)
		if err != nil || number < least || number > most {
			return 0, fmt.Errorf("it must be a whole number from %d to %d", least, most)
		}
		return number, nil
	}
}

// aboveZero keeps a zero from being taken for the default.
func aboveZero[T ~int64](parse parser[T]) parser[T] {
	return func(text string) (T, error) {
		value, err := parse(text)
		if err == nil && value <= 0 {
			err = errors.New("it must be more than 0")
		}
		return value, err
	}
}

func pointerTo[T any](parse func(string) (T, error)) func(string) (*T, error) {
	return func(text string) (*T, error) {
		value, err := parse(text)
		return &value, err
	}
}

// oneOf takes nothing but the choices.
func oneOf(choices ...string) parser[string] {
	return func(text string) (string, error) {
		if !slices.Contains(choices, text) {
			last := len(choices) - 1
			return "", fmt.Errorf("it must be %s or %s, not %.64q", strings.Join(choices[:last], ", "), choices[last], text)
		}
		return text, nil
	}
}

func parseDuration(text string) (time.Duration, error) {
	length, err := structs.ParseDuration(text)
	return length.Std(), err
}

// parseTime reads RFC 3339, or a time with no offset as one in the zone.
func parseTime(text string, zone *time.Location) (_ time.Time, ok bool) {
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, text, zone); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

func parsePast(text string) (time.Time, error) {
	if at, ok := parseTime(text, time.Local); ok {
		return at, nil
	}
	if ago, err := parseDuration(text); err == nil {
		return time.Now().Add(-ago), nil
	}
	return time.Time{}, errors.New(`it must be how long ago, such as 2h, or a time such as "2030-01-06 02:00" or 2030-01-06T02:00:00Z`)
}

func valueOr[T any](given *T, fallback T) T {
	if given == nil {
		return fallback
	}
	return *given
}
