package command

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v3"
)

// The library's own help writes flags with two dashes, and has no place for examples.
func init() {
	cli.HelpPrinter = func(w io.Writer, _ string, data any) {
		if cmd, ok := data.(*cli.Command); ok {
			printHelp(w, cmd)
		}
	}
}

const examplesHeading = "Examples:\n"

// describe makes a command's Description from some prose and its examples.
func describe(prose string, examples ...string) string {
	return strings.TrimSpace(prose + "\n\n" + examplesHeading + "  " + strings.Join(examples, "\n  "))
}

func synopsis(cmd *cli.Command) string {
	if len(cmd.VisibleCommands()) > 0 {
		return cmd.FullName() + " COMMAND"
	}
	return strings.TrimSpace(cmd.FullName() + " [FLAGS] " + cmd.ArgsUsage)
}

func printHelp(w io.Writer, cmd *cli.Command) {
	var commands, flags []string
	for _, child := range cmd.VisibleCommands() {
		commands = append(commands, child.Name+"\t"+child.Usage)
	}
	for _, flag := range describeFlags(cmd) {
		flags = append(flags, flag.Form+"\t"+flag.Meaning)
	}

	sections := []string{cmd.Usage, "Usage: " + synopsis(cmd)}
	if len(commands) > 0 {
		sections = append(sections, "Commands:\n  "+strings.Join(commands, "\n  "))
	}
	if len(flags) > 0 {
		sections = append(sections, "Flags:\n  "+strings.Join(flags, "\n  "))
	}
	if cmd.Description != "" {
		sections = append(sections, cmd.Description)
	}

	aligned := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintln(aligned, strings.Join(sections, "\n\n"))
	_ = aligned.Flush()
}

// documentedFlags yields the flags that help lists, with their names.
func documentedFlags(cmd *cli.Command) iter.Seq2[string, cli.DocGenerationFlag] {
	return func(yield func(string, cli.DocGenerationFlag) bool) {
		for _, flag := range cmd.VisibleFlags() {
			name := flag.Names()[0]
			if documented, ok := flag.(cli.DocGenerationFlag); ok && name != "help" && !yield(name, documented) {
				return
			}
		}
	}
}

// valueWord returns what stands for a flag's value, from between the backquotes of its usage.
func valueWord(flag cli.DocGenerationFlag) string {
	_, rest, _ := strings.Cut(flag.GetUsage(), "`")
	word, _, _ := strings.Cut(rest, "`")
	return word
}

func isRequired(flag cli.DocGenerationFlag) bool {
	required, ok := flag.(cli.RequiredFlag)
	return ok && required.IsRequired()
}

func describeFlags(cmd *cli.Command) (flags []FlagManual) {
	for name, flag := range documentedFlags(cmd) {
		flags = append(flags, describeFlag(name, flag))
	}
	return flags
}

func describeFlag(name string, flag cli.DocGenerationFlag) FlagManual {
	manual := FlagManual{Form: "-" + name, Meaning: strings.ReplaceAll(flag.GetUsage(), "`", "")}
	if !flag.TakesValue() {
		return manual
	}

	manual.Form += " " + valueWord(flag)
	switch fallback := cmp.Or(flag.GetDefaultText(), strings.Trim(flag.GetValue(), `"`)); {
	case isRequired(flag):
		manual.Meaning += " (required)"
	case fallback != "" && fallback != "0" && fallback != "0s":
		manual.Meaning += " (default: " + fallback + ")"
	}
	return manual
}
