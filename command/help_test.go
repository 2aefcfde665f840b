package command

import (
	"context"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v3"
)

// visibleCommands calls visit with each command that help lists, and its whole name.
func visibleCommands(cmd *cli.Command, name string, visit func(*cli.Command, string)) {
	visit(cmd, name)
	for _, child := range cmd.VisibleCommands() {
		visibleCommands(child, name+" "+child.Name, visit)
	}
}

// parseOnly checks the command line in an example, and runs nothing.
func parseOnly(example string) error {
	root := rootCommand()
	root.Writer, root.ErrWriter = io.Discard, io.Discard
	walk(root, func(cmd *cli.Command) {
		if len(cmd.Commands) == 0 && !cmd.Hidden {
			cmd.Action = func(context.Context, *cli.Command) error { return nil }
		}
	})

	example, _, _ = strings.Cut(example, " #")
	example, _, _ = strings.Cut(example, " <")
	example, _, _ = strings.Cut(example, " >")
	words := regexp.MustCompile(`"[^"]*"|\S+`).FindAllString(example, -1)
	return root.Run(context.Background(), words[slices.Index(words, "twine"):])
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	visibleCommands(rootCommand(), "twine", func(_ *cli.Command, name string) {
		var help strings.Builder
		code := Run(t.Context(), append(strings.Fields(name), "-help"), nil, &help, io.Discard)

		_, examples, _ := strings.Cut(help.String(), "Examples:\n")
		if code != 0 || !strings.Contains(examples, name) {
			t.Errorf("%s -help exits with %d and has no example of itself:\n%s", name, code, &help)
		}
		for example := range strings.Lines(examples) {
			if err := parseOnly(example); err != nil {
				t.Errorf("%s: %v", example, err)
			}
		}
	})
}

func TestManualCoversEveryClientCommandAndFlag(t *testing.T) {
	text, err := os.ReadFile("../website/docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	manual := string(text)

	visibleCommands(rootCommand(), "twine", func(cmd *cli.Command, name string) {
		if len(cmd.Commands) > 0 || cmd.Name == "agent" {
			return
		}

		usage := strings.TrimSpace(strings.TrimPrefix(name, "twine ") + " " + cmd.ArgsUsage)
		_, row, found := strings.Cut(manual, "\n| `"+usage+"` |")
		if !found {
			t.Errorf("the manual has no row for %q", usage)
		}

		row, _, _ = strings.Cut(row, "\n")
		var flags []string
		for flag := range documentedFlags(cmd) {
			// The page says once which commands take these.
			if flag != "json" && flag != "var-file" && (flag != "timeout" || !hasFlag(cmd, "detach")) {
				flags = append(flags, "`-"+flag+"`")
			}
		}
		inRow := strings.FieldsFunc(strings.Split(row, "|")[1], func(r rune) bool { return r == ',' || r == ' ' })
		if slices.Sort(flags); !slices.Equal(flags, slices.Sorted(slices.Values(inRow))) {
			t.Errorf("the row of %q has the flags %s, and the command %s", usage, inRow, flags)
		}
	})

	for line := range strings.Lines(manual) {
		if !strings.HasPrefix(line, "twine ") {
			continue
		}
		if err := parseOnly(line); err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestPrintableLeavesOnlyText(t *testing.T) {
	for text, want := range map[string]string{
		"tab\t and ünïcode 世界 \ufffd": "tab\t and ünïcode 世界 \ufffd",
		"\x1b[2J\r\n\x00\x7f":         `\x1b[2J\r\n\x00\x7f`,
		"\u009b\u202e\x9b\xff":        `\u009b\u202e\x9b\xff`,
	} {
		if got := printable(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
