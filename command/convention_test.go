package command

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v3"
)

// clientCommands returns the commands that do something, other than running a member, by their names without "twine".
func clientCommands() map[string]*cli.Command {
	commands := map[string]*cli.Command{}
	visibleCommands(rootCommand(), "twine", func(cmd *cli.Command, name string) {
		if len(cmd.Commands) == 0 && cmd.Name != "agent" {
			commands[strings.TrimPrefix(name, "twine ")] = cmd
		}
	})
	return commands
}

func hasFlag(cmd *cli.Command, name string) bool {
	_, found := maps.Collect(documentedFlags(cmd))[name]
	return found
}

func TestHelpIsWrittenInOneWay(t *testing.T) {
	summary := regexp.MustCompile(`^[A-Z].*[^.]$`)
	visibleCommands(rootCommand(), "twine", func(cmd *cli.Command, name string) {
		if !summary.MatchString(cmd.Usage) {
			t.Errorf("%s: %q wants a capital and no full stop", name, cmd.Usage)
		}
		if slices.Contains(strings.Fields(strings.Trim(cmd.ArgsUsage, "[].")), "NAME") {
			t.Errorf("%s: an argument is called by its noun, not NAME", name)
		}

		for flag, documented := range documentedFlags(cmd) {
			usage, word := strings.ReplaceAll(documented.GetUsage(), "`", ""), valueWord(documented)
			many, _ := documented.(cli.DocGenerationMultiValueFlag)
			switch {
			case !summary.MatchString(usage):
				t.Errorf("%s -%s: %q wants a capital and no full stop", name, flag, usage)
			case documented.TakesValue() != (word != "") || word != strings.ToUpper(word):
				t.Errorf("%s -%s: a value, and nothing else, is named in capitals between backquotes", name, flag)
			case many.IsMultiValueFlag() != strings.Contains(usage, "; may be repeated"):
				t.Errorf("%s -%s: the help is wrong about whether it may be repeated", name, flag)
			}
		}
	})
}

func TestAFlagMeansTheSameUnderEveryCommand(t *testing.T) {
	// These are an input of `sim pack` and a number of `sim fleet`, as scripts have them.
	differ := []string{"machines"}
	// These have one help text too.
	alike := []string{"json", "detach", "timeout", "dry-run", "reason", "since", "var", "var-file"}

	type use struct{ command, form, usage string }
	first := map[string]use{}
	for name, cmd := range clientCommands() {
		for _, flag := range cmd.VisibleFlags() {
			documented, _ := flag.(cli.DocGenerationFlag)
			key := flag.Names()[0]
			this := use{name, fmt.Sprint(flag.Names(), valueWord(documented)), documented.GetUsage()}

			other, seen := first[key]
			if !seen {
				first[key] = this
			} else if this.form != other.form && !slices.Contains(differ, key) || this.usage != other.usage && slices.Contains(alike, key) {
				t.Errorf("-%s differs:\n%v\n%v", key, this, other)
			}
		}
	}
}

func TestFlagsComeTogether(t *testing.T) {
	// These pass on the bytes of something else, run until they are stopped, or only say what to do next.
	noJSON := []string{"job exec", "queue run", "sim fleet", "operator snapshot save", "operator rejoin", "operator relocate"}

	for name, cmd := range clientCommands() {
		if hasFlag(cmd, "json") == slices.Contains(noJSON, name) {
			t.Errorf("%s: either it takes -json or it is an exception", name)
		}
		for flag, partner := range map[string]string{"detach": "timeout", "wait": "timeout", "var": "var-file", "until": "since"} {
			if hasFlag(cmd, flag) && !hasFlag(cmd, partner) {
				t.Errorf("%s has -%s and no -%s", name, flag, partner)
			}
		}
		if cmd.Name == "apply" && !hasFlag(cmd, "dry-run") {
			t.Errorf("%s has no -dry-run", name)
		}
	}
}

// No cluster is set up here, so a command that got as far as looking for one would exit with 1.
func TestAWrongCommandLineIsRefusedAlikeByEveryCommand(t *testing.T) {
	t.Setenv(configVariable, filepath.Join(t.TempDir(), "none.json"))

	for name, cmd := range clientCommands() {
		required, _, _ := strings.Cut(cmd.ArgsUsage, "[")
		arguments := slices.Repeat([]string{"x"}, len(strings.Fields(required)))
		refuses := func(want string, words ...string) {
			var stdout, stderr strings.Builder
			code := Run(t.Context(), slices.Concat(strings.Fields("twine "+name), words), strings.NewReader(""), &stdout, &stderr)
			if code != exitUsage || stdout.Len() > 0 || !strings.Contains(stderr.String(), want) {
				t.Errorf("%s %q exits with %d, and should say %q:\n%s%s", name, words, code, want, &stdout, &stderr)
			}
		}

		refuses("has no flag", "-no-such-flag")
		if len(arguments) > 0 {
			refuses(" is missing")
			refuses(" is empty", append([]string{""}, arguments[1:]...)...)
		}
		if !strings.Contains(cmd.ArgsUsage, "...") && name != "secret put" {
			refuses("one too many", slices.Concat(arguments, []string{"x", "x"})...)
		}
		if word, _, _ := strings.Cut(strings.Trim(cmd.ArgsUsage, "[]."), " "); nouns[word].check != nil && word != "TOKEN" {
			refuses("letters", append([]string{"a!"}, arguments[min(1, len(arguments)):]...)...)
		}

		for flag, documented := range documentedFlags(cmd) {
			if documented.TakesValue() && !slices.Contains(mayBeEmpty, flag) {
				refuses("-"+flag, append([]string{"-" + flag, ""}, arguments...)...)
			}
		}
	}
}

func TestHeadingsAreOneWordInCapitals(t *testing.T) {
	table, heading := regexp.MustCompile(`newTable\(([^)]*)\)`), regexp.MustCompile(`"([^"]*)"`)
	files, _ := filepath.Glob("*.go")

	seen := 0
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range heading.FindAllSubmatch(bytes.Join(table.FindAll(source, -1), nil), -1) {
			if seen++; bytes.ContainsRune(match[1], ' ') || !bytes.Equal(match[1], bytes.ToUpper(match[1])) {
				t.Errorf("%s has the heading %s", file, match[0])
			}
		}
	}
	if seen == 0 {
		t.Error("no table was found")
	}
}
