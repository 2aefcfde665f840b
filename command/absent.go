package command

import (
	"context"
	"strings"

	"github.com/urfave/cli/v3"
)

const execHabit = "input is always passed on, and a terminal comes by itself or with -tty"

// nomadHabits says what takes the place of commands and flags that users of Nomad type from habit.
var nomadHabits = map[string]string{
	"twine job exec -i":  execHabit,
	"twine job exec -t":  execHabit,
	"twine job exec -it": execHabit,

	"twine node":           `see "twine machine"`,
	"twine namespace":      `see "twine entitlement"`,
	"twine quota":          `see "twine entitlement"`,
	"twine alloc":          `"twine job status" and "twine job logs" show a job's tasks`,
	"twine server members": `see "twine server list"`,
	"twine agent -client":  "an agent runs tasks unless it has -server, and then -run-tasks makes it",
}

// refuseAbsent returns the refusal of a foreign command under parent, or nil for any other word.
func refuseAbsent(parent, word string) error {
	if hint, found := nomadHabits[parent+" "+word]; found {
		return usageErrorf("%q has no command %q; %s", parent, word, hint)
	}
	return nil
}

// addAbsent gives cmd, and those below it, a hidden command for each word that refuseAbsent
// knows. Without one, the library would refuse the flags that follow the word, and not the word.
func addAbsent(cmd *cli.Command, name string) {
	for _, child := range cmd.Commands {
		addAbsent(child, name+" "+child.Name)
	}

	var words []string
	for habit := range nomadHabits {
		if word, found := strings.CutPrefix(habit, name+" "); found && !strings.ContainsAny(word, " -") {
			words = append(words, word)
		}
	}

	for _, word := range words {
		if cmd.Command(word) == nil {
			cmd.Commands = append(cmd.Commands, &cli.Command{
				Name: word, Hidden: true, HideHelp: true, SkipFlagParsing: true,
				Action: func(context.Context, *cli.Command) error { return refuseAbsent(name, word) },
			})
		}
	}
}
