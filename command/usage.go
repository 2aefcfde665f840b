package command

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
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
	return usageErrorf("%q has no command %.64q%s\n%s", cmd.FullName(), word, suggestCommand(cmd, word), seeHelp(cmd))
}

// suggestCommand returns the end of a message that names what the word may have meant, or "".
func suggestCommand(cmd *cli.Command, word string) string {
	if synonym := synonymUnder(cmd, word); synonym != "" {
		return fmt.Sprintf("; did you mean %q?", synonym)
	}

	var names []string
	for _, child := range cmd.VisibleCommands() {
		if below := child.Command(word); below != nil && !below.Hidden {
			return fmt.Sprintf("; did you mean %q?", child.FullName()+" "+word)
		}
		names = append(names, child.Name)
	}
	return structs.DidYouMean(word, names)
}

// The library tells of a wrong flag in no other form than these. Should its words change, they are passed on as they are.
var (
	unknownFlag  = regexp.MustCompile(`(?s)^flag provided but not defined: -(.*)`)
	missingValue = regexp.MustCompile(`^flag needs an argument: --?(.*)`)
	invalidValue = regexp.MustCompile(`(?s)^invalid value "(?:[^"\\]|\\.)*" for flag -([a-z-]+): (.*)`)
)

// libraryRefusals puts in a user's words what the library says of a value.
var libraryRefusals = map[string]string{
	"parse error":               "it takes no value, or true or false",
	"can't duplicate this flag": "it may be given only once",
}

func explainFlagError(_ context.Context, cmd *cli.Command, err error, _ bool) error {
	problem := err.Error()
	if match := unknownFlag.FindStringSubmatch(problem); match != nil {
		problem = fmt.Sprintf("%q has no flag %.64q%s", cmd.FullName(), "-"+match[1], suggestFlag(cmd, "-"+match[1]))
	} else if match := missingValue.FindStringSubmatch(problem); match != nil {
		problem = fmt.Sprintf("-%s needs a value", match[1])
	} else if match := invalidValue.FindStringSubmatch(problem); match != nil {
		problem = fmt.Sprintf("-%s: %s", match[1], cmp.Or(libraryRefusals[match[2]], match[2]))
	}
	return usageErrorf("%s\n%s", problem, seeHelp(cmd))
}

// suggestFlag returns the end of a message that says what to write instead, or "".
func suggestFlag(cmd *cli.Command, written string) string {
	if instead, found := habits[cmd.FullName()+" "+written]; found {
		return "; " + instead
	}

	var names []string
	for _, flag := range cmd.VisibleFlags() {
		names = append(names, "-"+flag.Names()[0])
	}
	if slices.Contains(entitlementSynonyms, written) && slices.Contains(names, "-entitlement") {
		written = "-entitlement"
	}

	hint := structs.DidYouMean(written, names)
	switch {
	case hint != "":
		return hint
	case strings.Contains(cmd.ArgsUsage, "[-- "):
		return "; put -- before a command that has flags of its own"
	case slices.Contains(entitlementSynonyms, written) && strings.HasPrefix(cmd.ArgsUsage, "JOB"):
		return "; write the job as ENTITLEMENT/NAME"
	}
	return ""
}

func seeHelp(cmd *cli.Command) string { return fmt.Sprintf("See %q.", cmd.FullName()+" -help") }
