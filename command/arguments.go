package command

import (
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/structs"
)

// mayBeEmpty are the flags to which a script may pass an empty value. To any other it is likely
// an unset variable, which must not widen a choice or fall back on a default.
var mayBeEmpty = []string{"reason", "after"}

// givenValue is an argument, or one value of a flag.
type givenValue struct {
	// word stands for it in the help, such as JOB.
	word string
	// flag is empty for an argument.
	flag string
	text string
}

// checkArguments holds a command line to what its help says, before anything is read or sent.
func checkArguments(_ context.Context, cmd *cli.Command) error {
	required, optional, _ := strings.Cut(cmd.ArgsUsage, "[")
	wanted, given := strings.Fields(required), cmd.Args().Slice()
	most := len(wanted) + len(strings.Fields(optional))

	switch {
	case len(given) < len(wanted):
		return usageErrorf("%s is missing\nUsage: %s", wanted[len(given)], synopsis(cmd))
	case len(given) > most && !strings.Contains(optional, "..."):
		return usageErrorf("the argument %.64q is one too many\nUsage: %s", given[most], synopsis(cmd))
	}

	for _, value := range append(argumentValues(cmd), flagValues(cmd)...) {
		if err := value.check(cmd); err != nil {
			return err
		}
	}
	return checkRequiredFlags(cmd)
}

func (v givenValue) check(cmd *cli.Command) error {
	switch {
	case v.text == "" && v.flag == "":
		return usageErrorf("%s is empty\nUsage: %s", v.word, synopsis(cmd))
	case v.text == "" && !slices.Contains(mayBeEmpty, v.flag):
		return usageErrorf("-%s is empty\n%s", v.flag, seeHelp(cmd))
	}

	kind, named := nouns[v.word]
	if !named {
		return nil
	}
	if err := kind.check(v.text); err != nil && v.flag != "" {
		return usageErrorf("-%s: %w", v.flag, err)
	} else if err != nil {
		return usageErrorf("%w", err)
	}
	return nil
}

func checkRequiredFlags(cmd *cli.Command) error {
	for name, flag := range documentedFlags(cmd) {
		if isRequired(flag) && !cmd.IsSet(name) {
			return usageErrorf("-%s %s is missing\n%s", name, valueWord(flag), seeHelp(cmd))
		}
	}
	return nil
}

// argumentValues leaves out the words of a command that is to run elsewhere, which may be anything.
func argumentValues(cmd *cli.Command) (values []givenValue) {
	words := strings.Fields(cmd.ArgsUsage)
	for i, text := range cmd.Args().Slice() {
		word := strings.Trim(words[min(i, len(words)-1)], "[].")
		if word == "--" {
			break
		}
		values = append(values, givenValue{word: word, text: text})
	}
	return values
}

// flagValues returns those that are text. The others have been through their parsers.
func flagValues(cmd *cli.Command) (values []givenValue) {
	for name, flag := range documentedFlags(cmd) {
		if !cmd.IsSet(name) {
			continue
		}

		texts := cmd.StringSlice(name)
		if text, single := cmd.Value(name).(string); single {
			texts = []string{text}
		}
		for _, text := range texts {
			values = append(values, givenValue{word: valueWord(flag), flag: name, text: text})
		}
	}
	return values
}

// filtering is for an action whose flags are filters that only a server can check. Its refusal of one is a wrong command line.
func filtering(action cli.ActionFunc) cli.ActionFunc {
	return func(ctx context.Context, cmd *cli.Command) error {
		err := action(ctx, cmd)
		if refusal := structs.AsError(err); refusal != nil && refusal.Code == structs.CodeInvalid && cmd.IsSet(refusal.Field) {
			return usageErrorf("-%s: %w", refusal.Field, err)
		}
		return err
	}
}
