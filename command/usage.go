package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/structs"
)

// chooseCommand is the action of a command that only holds others.
func chooseCommand(_ context.Context, cmd *cli.Command) error {
	words := cmd.Args().Slice()
	if len(words) == 0 {
		printHelp(cmd.Root().ErrWriter, cmd)
		return usageErrorf("%q needs a command", cmd.FullName())
	}
	if words[0] != "help" {
		return unknownCommand(cmd, words[0])
	}

	for _, word := range words[1:] {
		child := cmd.Command(word)
		if child == nil || child.Hidden {
			return unknownCommand(cmd, word)
		}
		cmd = child
	}
	printHelp(cmd.Root().Writer, cmd)
	return nil
}

func unknownCommand(cmd *cli.Command, word string) error {
	if err := refuseAbsent(cmd.FullName(), word); err != nil {
		return err
	}

	var names []string
	hint := ""
	for _, child := range cmd.VisibleCommands() {
		names = append(names, child.Name)
		if hint == "" && child.Command(word) != nil {
			hint = fmt.Sprintf("; did you mean %q?", child.FullName()+" "+word)
		}
	}

	if hint == "" {
		hint = structs.DidYouMean(word, names)
	}
	return usageErrorf("%q has no command %.64q%s\n%s", cmd.FullName(), word, hint, seeHelp(cmd))
}

func explainFlagError(_ context.Context, cmd *cli.Command, err error, _ bool) error {
	// The library gives the flag's name in no other form. Should its words change, only the hint is lost.
	name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	if !unknown {
		return usageErrorf("%w\n%s", err, seeHelp(cmd))
	}

	var names []string
	for _, flag := range cmd.VisibleFlags() {
		names = append(names, "-"+flag.Names()[0])
	}

	hint := structs.DidYouMean("-"+name, names)
	if strings.Contains(cmd.ArgsUsage, "[-- ") && hint == "" {
		hint = "; put -- before a command that has flags of its own"
	}
	if instead, found := nomadHabits[cmd.FullName()+" -"+name]; found {
		hint = "; " + instead
	}
	return usageErrorf("%q has no flag %.64q%s\n%s", cmd.FullName(), "-"+name, hint, seeHelp(cmd))
}

// checkArguments wants one argument for each word of the command's ArgsUsage, and takes any more where that ends in brackets.
func checkArguments(_ context.Context, cmd *cli.Command) error {
	required, _, open := strings.Cut(cmd.ArgsUsage, "[")
	wanted, given := strings.Fields(required), cmd.Args().Slice()
	if open {
		given = given[:min(len(given), len(wanted))]
	}

	switch {
	case len(given) < len(wanted):
		return usageErrorf("%s is missing\nUsage: %s", wanted[len(given)], synopsis(cmd))
	case len(given) > len(wanted):
		return usageErrorf("the argument %.64q is one too many\nUsage: %s", given[len(wanted)], synopsis(cmd))
	case slices.Contains(given, ""):
		return usageErrorf("%s is empty\nUsage: %s", wanted[slices.Index(given, "")], synopsis(cmd))
	}
	return nil
}

func seeHelp(cmd *cli.Command) string { return fmt.Sprintf("See %q.", cmd.FullName()+" -help") }
