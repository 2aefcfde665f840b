package command

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/structs"
)

const entitlementVariable = "TWINE_ENTITLEMENT"

// decimal keeps the library from reading 010 as eight.
var decimal = cli.IntegerConfig{Base: 10}

func jsonFlag() cli.Flag { return &cli.BoolFlag{Name: "json", Usage: "Print JSON"} }

func indexFlag(usage string) cli.Flag {
	return &cli.IntSliceFlag{Name: "index", Usage: usage, Config: decimal, Validator: func(indexes []int) error {
		for _, index := range indexes {
			if index < 0 || index >= structs.MaxCount {
				return fmt.Errorf("an index is from 0 to %d", structs.MaxCount-1)
			}
		}
		return nil
	}}
}

func tailFlag(usage, fallback string) cli.Flag {
	return &cli.IntFlag{Name: "tail", Usage: usage, DefaultText: fallback, Config: decimal, Validator: notNegative[int]}
}

// tail returns nil when -tail is not given.
func tail(cmd *cli.Command) *int {
	if !cmd.IsSet("tail") {
		return nil
	}
	return new(cmd.Int("tail"))
}

func notNegative[T int | time.Duration](value T) error {
	if value < 0 {
		return errors.New("it cannot be negative")
	}
	return nil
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
