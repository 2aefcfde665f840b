package command

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func jsonFlag() cli.Flag { return &cli.BoolFlag{Name: "json", Usage: "Print JSON"} }

func tailFlag(usage, fallback string) cli.Flag {
	return &parsedFlag[int]{Name: "tail", Usage: usage, DefaultText: fallback, Config: wholeNumberIn(0, api.MaxTail)}
}

func followFlag(usage string) cli.Flag {
	return &cli.BoolFlag{Name: "follow", Aliases: []string{"f"}, Usage: usage}
}

func dryRunFlag() cli.Flag {
	return &cli.BoolFlag{Name: "dry-run", Usage: "Show what would change or be refused, and change nothing"}
}

func reasonFlag() cli.Flag {
	return &cli.StringFlag{Name: "reason", Usage: "Say why, in one line of `TEXT`"}
}

// filterFlag narrows a list to what belongs to one thing of a noun, and is named for that noun.
func filterFlag(noun string) cli.Flag {
	return &cli.StringFlag{Name: noun, Usage: "Only those of this `" + strings.ToUpper(noun) + "`", OnlyOnce: true}
}

func indexesFlag() cli.Flag {
	return &cli.FlagBase[[]int, parser[int], cli.SliceBase[int, parser[int], parsedValue[int]]]{
		Name: "index", Usage: "Only the task with index `N`; may be repeated", Config: wholeNumberIn(0, structs.MaxCount-1),
	}
}

func oneIndexFlag(fallback string) cli.Flag {
	return &parsedFlag[int]{
		Name: "index", Usage: "The task with index `N`", DefaultText: fallback, Config: wholeNumberIn(0, structs.MaxCount-1), OnlyOnce: true,
	}
}

func sinceFlag() cli.Flag {
	return &parsedFlag[time.Time]{
		Name: "since", Usage: "Only from this `TIME` on: how long ago (2h), local (2030-01-06 02:00) or RFC 3339", Config: parsePast,
	}
}

func versionFlag(usage, fallback string) cli.Flag {
	return &parsedFlag[int]{Name: "version", Usage: usage, DefaultText: fallback, Config: wholeNumberIn(1, math.MaxInt32)}
}

func countFlag(name, usage string, fallback, most int) cli.Flag {
	return &parsedFlag[int]{Name: name, Usage: usage, Value: fallback, Config: wholeNumberIn(1, most)}
}

// settingFlag stores its value in a field, whose zero stands for the default that is shown.
func settingFlag[T any](name string, into *T, parse parser[T], fallback any, usage string) cli.Flag {
	return &parsedFlag[T]{Name: name, Usage: usage, Destination: into, Value: *into, Config: parse, DefaultText: fmt.Sprint(fallback)}
}
