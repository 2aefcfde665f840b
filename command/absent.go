package command

import (
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"
)

const execHabit = "input is always passed on, and a terminal comes by itself or with -tty"

// habits says what takes the place of commands and flags that users of other tools type from habit.
var habits = map[string]string{
	"twine job exec -i":  execHabit,
	"twine job exec -t":  execHabit,
	"twine job exec -it": execHabit,

	"twine job run -dry-run": `"twine job plan" shows what it would change`,
	"twine job stop -purge":  `"twine job delete" removes the job`,
	"twine job logs -stderr": "standard output and error are shown together",

	"twine node":           `see "twine machine"`,
	"twine namespace":      `see "twine entitlement"`,
	"twine var":            `see "twine secret"`,
	"twine acl":            `see "twine token"`,
	"twine quota":          `see "twine entitlement"`,
	"twine alloc":          `"twine job status" and "twine job logs" show a job's tasks`,
	"twine server members": `see "twine server list"`,
	"twine agent -client":  "an agent runs tasks unless it has -server, and then -run-tasks makes it",
}

// synonyms are groups of words for one act. A word that a noun does not have leads to the first of its group that the noun has.
var synonyms = [][]string{
	{"list", "status", "ls", "get"},
	{"status", "inspect", "describe", "show", "info"},
	{"delete", "remove", "revoke", "cancel", "retire", "rm", "purge"},
	{"create", "put", "set", "apply", "run", "schedule", "add", "update"},
	{"logs", "output"},
	{"revert", "rollback", "undo"},
	{"undrain", "uncordon"},
	{"forward", "port-forward"},
}

var entitlementSynonyms = []string{"-n", "-namespace"}

// synonymUnder returns the command below parent that does what the word says, or "".
func synonymUnder(parent *cli.Command, word string) string {
	for _, group := range synonyms {
		for _, name := range group {
			if slices.Contains(group, word) && parent.Command(name) != nil {
				return name
			}
		}
	}
	return ""
}

// refuseAbsent returns the refusal of a foreign command under parent, or nil for any other word.
func refuseAbsent(parent, word string) error {
	if hint, found := habits[parent+" "+word]; found {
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
	for habit := range habits {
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
