package command

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

const entitlementVariable = "TWINE_ENTITLEMENT"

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

func (parsedValue[T]) ToString(value T) string { return fmt.Sprint(value) }
func (v parsedValue[T]) String() string        { return fmt.Sprint(*v.into) }
func (v parsedValue[T]) Get() any              { return *v.into }

func (v parsedValue[T]) Set(text string) (err error) {
	*v.into, err = v.parse(text)
	return err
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

func parseDuration(text string) (time.Duration, error) {
	length, err := structs.ParseDuration(text)
	return length.Std(), err
}

func jsonFlag() cli.Flag { return &cli.BoolFlag{Name: "json", Usage: "Print JSON"} }

func indexFlag(usage string) cli.Flag {
	return &cli.FlagBase[[]int, parser[int], cli.SliceBase[int, parser[int], parsedValue[int]]]{
		Name: "index", Usage: usage, Config: wholeNumberIn(0, structs.MaxCount-1),
	}
}

func tailFlag(usage, fallback string) cli.Flag {
	return &parsedFlag[int]{Name: "tail", Usage: usage, DefaultText: fallback, Config: wholeNumberIn(0, api.MaxTail)}
}

// tail returns nil when -tail is not given.
func tail(cmd *cli.Command) *int {
	if !cmd.IsSet("tail") {
		return nil
	}
	return new(cmd.Int("tail"))
}

// defaultEntitlement returns the entitlement of a job that names none.
func defaultEntitlement() (string, error) {
	name := cmp.Or(os.Getenv(entitlementVariable), structs.DefaultEntitlement)
	if err := structs.ValidateName("entitlement", name); err != nil {
		return "", usageErrorf("%s: %w", entitlementVariable, err)
	}
	return name, nil
}

func parseJobID(text string) (structs.JobID, error) {
	entitlement, err := defaultEntitlement()
	if err != nil {
		return structs.JobID{}, err
	}

	id, err := structs.ParseJobID(text, entitlement)
	if err != nil {
		return id, usageErrorf("%w", err)
	}
	return id, nil
}
