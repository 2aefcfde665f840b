package importer

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/unicode"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobspec"
)

var update = flag.Bool("update", false, "write the scenarios' output anew")

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scenario is a file in testdata. Its first file is imported, and its last is the output.
type scenario struct {
	path    string
	archive *txtar.Archive
	inputs  []txtar.File
	output  string
}

func scenarios(t testing.TB) (all []scenario) {
	paths, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}

	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		must(t, err)
		s := scenario{path: path, archive: archive, inputs: archive.Files}
		if last := len(s.inputs) - 1; s.inputs[last].Name == "output" {
			s.inputs, s.output = s.inputs[:last], string(s.inputs[last].Data)
		}
		all = append(all, s)
	}
	return all
}

// run imports the scenario, with each of its files as save gives it.
func (s scenario) run(t *testing.T, save func(name, text string) string) (Result, error) {
	directory := t.TempDir()
	for _, file := range s.inputs {
		must(t, os.WriteFile(filepath.Join(directory, file.Name), []byte(save(file.Name, string(file.Data))), 0o600))
	}
	return Import(t.Context(), filepath.Join(directory, s.inputs[0].Name), Options{})
}

func importText(t *testing.T, text string, vars ...string) Result {
	t.Helper()
	result, err := Import(t.Context(), "-", Options{Stdin: strings.NewReader(text), Vars: vars})
	if must(t, err); len(result.Problems) > 0 {
		t.Fatalf("%s\n%s", result.Problems, result.Text)
	}
	return result
}

func jobsOf(t *testing.T, result Result, vars ...string) []structs.Job {
	t.Helper()
	parsed, err := jobspec.Parse("-", jobspec.Options{Stdin: strings.NewReader(result.Text), Vars: vars})
	if err != nil {
		t.Fatalf("%v\n%s", err, result.Text)
	}
	return parsed.Jobs
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		shown, _ := json.Marshal([]any{got, want})
		t.Errorf("%s, as it is and as it should be: %s", what, shown)
	}
}

func TestScenarios(t *testing.T) {
	for _, s := range scenarios(t) {
		result, err := s.run(t, func(_, text string) string { return text })
		if must(t, err); len(result.Problems) > 0 {
			t.Errorf("%s: %s", s.path, result.Problems)
		}

		if *update {
			s.archive.Files = slices.Concat(s.inputs, []txtar.File{{Name: "output", Data: []byte(result.Text)}})
			must(t, os.WriteFile(s.path, txtar.Format(s.archive), 0o644))
		} else if result.Text != s.output {
			t.Errorf("%s; -update takes the new output\n%s", s.path, diff.Diff("old", []byte(s.output), "new", []byte(result.Text)))
		}

		comments := strings.ReplaceAll(result.Text, "\n#  ", "")
		for _, note := range result.Notes {
			if !strings.Contains(comments, fmt.Sprintf("# NOTE line %d: %s\n", note.Line, note.Message)) {
				t.Errorf("%s has no comment for %v", s.path, note)
			}
		}
	}
}

func TestFilesAreReadAsPeopleSaveThem(t *testing.T) {
	ways := map[string]func(_, text string) string{
		"CRLF":   func(_, text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"a mark": func(_, text string) string { return "\uFEFF" + text },
		"UTF-16": func(_, text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			return encoded
		},
	}

	for _, s := range scenarios(t) {
		for name, save := range ways {
			result, err := s.run(t, save)
			must(t, err)
			same(t, s.path+" with "+name, result.Text, s.output)
		}
	}
}

// A field that no one knows is put into each block of each Nomad job in turn.
func TestNothingIsDroppedSilently(t *testing.T) {
	opening, tried := regexp.MustCompile(`^ *(\w+)( "[^"]*")? \{$`), 0
	// These hold the user's own names, or are noted as a whole.
	passedOver := []string{"env", "locals", "variables", "validation", "dynamic", "auth"}

	for _, s := range scenarios(t) {
		lines := strings.Split(string(s.inputs[0].Data), "\n")
		for i, line := range lines {
			if match := opening.FindStringSubmatch(line); match == nil || slices.Contains(passedOver, match[1]) {
				continue
			}

			result, err := s.run(t, func(name, text string) string {
				if name != s.inputs[0].Name {
					return text
				}
				return strings.Join(slices.Insert(slices.Clone(lines), i+1, "unheard_of = 7"), "\n")
			})
			must(t, err)

			tried++
			if !slices.ContainsFunc(result.Notes, func(note draft.Note) bool {
				return note.Line == i+2 && strings.HasPrefix(note.Message, "unheard_of is left out") ||
					note.Line == i+1 && strings.Contains(note.Message, "is left out")
			}) {
				t.Errorf("%s: nothing is said of a field in the block at line %d, %s", s.path, i+1, line)
			}
		}
	}
	if tried < 90 {
		t.Errorf("only %d blocks were tried", tried)
	}
}

func TestBadInputGivesItsCause(t *testing.T) {
	inTask := func(text string) string { return "job \"a\" {\ntask \"b\" {\n" + text + "\n}\n}\n" }
	doubling := "locals {\nl0 = \"${NOMAD_DC}\"\n"
	for i := range 60 {
		doubling += fmt.Sprintf("l%d = \"${local.l%d}${local.l%[2]d}\"\n", i+1, i)
	}

	for cause, text := range map[string]string{
		"has one block job":          "",
		"<stdin>:1:9: Unclosed":      `job "a" {`,
		"Levant":                     `job [[ .name ]] {}`,
		"Kubernetes":                 "apiVersion: v1\nkind: Pod\n",
		"a Twine job already":        `job "a" { command = ["true"] }`,
		`<stdin>:2: group "g" has`:   "job \"a\" {\ngroup \"g\" {}\n}",
		`type is "cron"`:             `job "a" { type = "cron" }`,
		"not UTF-8":                  "job \xff",
		"larger than the limit":      strings.Repeat("#\n", int(MaxFileBytes)),
		"nested":                     "job = " + strings.Repeat("[", 500_000),
		"too much data":              doubling + "}\n" + inTask(""),
		"make too much data":         inTask("user = [for a in range(1000): [for b in range(1000): range(1000)]]"),
		"the limit is 2048":          inTask(strings.Repeat("template {}\n", 3000)),
		"more than 256 tasks":        "job \"a\" {\n" + strings.Repeat("task \"b\" {}\n", 300) + "}",
		"ranges of ports":            "services:\n  a:\n    image: b\n    ports: [1-65535:1-65535]\n",
		"colour":                     "services:\n  a:\n    image: b\n    colour: red\n",
		"undefined service":          "services:\n  a:\n    image: b\n    depends_on: [c]\n",
		"has several documents":      "services:\n  a:\n    image: b\n---\nservices: {}\n",
		"<stdin>: yaml: line 3":      "services:\n  a: [\n",
		"<stdin>:1:24: Invalid JSON": `{"Job": {"TaskGroups": x}}`,
	} {
		if _, err := Import(t.Context(), "-", Options{Stdin: strings.NewReader(text)}); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("the error should have %q, and is: %v", cause, err)
		}
	}
}

func TestAJobThatTwineRefusesIsPrintedWithItsProblems(t *testing.T) {
	result, err := Import(t.Context(), "-", Options{Stdin: strings.NewReader("services:\n  web:\n    image: NO SUCH\n")})
	must(t, err)
	if len(result.Problems) != 1 || !strings.Contains(result.Problems[0], "not the name of an image") ||
		!strings.Contains(result.Text, "NO SUCH") {
		t.Errorf("got %+v", result)
	}
}

func FuzzImport(f *testing.F) {
	for _, s := range scenarios(f) {
		f.Add(string(s.inputs[0].Data))
	}
	for _, text := range []string{inHCL1, inAPIJSON, inHCLJSON} {
		f.Add(text)
	}

	f.Fuzz(func(t *testing.T, text string) {
		result, err := Import(t.Context(), "-", Options{Stdin: strings.NewReader(text)})
		if err != nil {
			return
		}

		if at := strings.IndexFunc(result.Text, draft.IsHidden); at >= 0 {
			t.Errorf("the output has a hidden character: %.40q", result.Text[at:])
		}
		if _, err := jobspec.NewForeign("", nil).Parse("output", result.Text); err != nil && structs.CodeOf(err) != structs.CodeTooLarge {
			t.Errorf("the output is not HCL: %v\n%s", err, result.Text)
		}
	})
}
