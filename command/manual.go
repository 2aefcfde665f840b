package command

import (
	"context"
	"io"
	"strings"

	"github.com/urfave/cli/v3"
)

// Manual is what -help says of a command, and of those below it.
type Manual struct {
	// Name is the whole name, such as "twine job run".
	Name, Summary, Synopsis, Prose string
	Examples                       []string
	Flags                          []FlagManual
	Commands                       []Manual
}

// FlagManual is how a flag is written, and what it does.
type FlagManual struct{ Form, Meaning string }

// Describe returns the manual of every command that help lists.
func Describe(ctx context.Context) (Manual, error) {
	root, args := rootCommand(), []string{"twine", "-help"}
	root.Writer = io.Discard
	addCompletion(root, args)

	// Only a run has the library add its own commands, and tell each its parent.
	err := root.Run(ctx, args)
	return manualOf(root), err
}

func manualOf(cmd *cli.Command) Manual {
	prose, examples, _ := strings.Cut(cmd.Description, examplesHeading)
	manual := Manual{
		Name: cmd.FullName(), Summary: cmd.Usage, Synopsis: synopsis(cmd), Prose: strings.TrimSpace(prose), Flags: describeFlags(cmd),
	}

	for example := range strings.Lines(examples) {
		manual.Examples = append(manual.Examples, strings.TrimSpace(example))
	}
	for _, child := range cmd.VisibleCommands() {
		manual.Commands = append(manual.Commands, manualOf(child))
	}
	return manual
}
