package jobspec

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/twine/twine/structs"
)

// inFiles makes a directory of the given files the working one.
func inFiles(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())

	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func parseText(source string, options Options) (Result, error) {
	options.Stdin = strings.NewReader(source)
	return Parse("-", options)
}

func mustParse(t *testing.T, path string, options Options) Result {
	t.Helper()
	result, err := Parse(path, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func wantJSON(t *testing.T, value any, want string) {
	t.Helper()
	var got, wanted any
	encoded, _ := json.Marshal(value)
	if json.Unmarshal(encoded, &got) != nil || json.Unmarshal([]byte(want), &wanted) != nil ||
		!reflect.DeepEqual(got, wanted) {
		t.Errorf("got  %s\nwant %s", encoded, want)
	}
}

func TestEveryFieldInBothSyntaxes(t *testing.T) {
	want, err := os.ReadFile("testdata/every_field.want.json")
	if err != nil {
		t.Fatal(err)
	}

	for _, path := range []string{"testdata/every_field.hcl", "testdata/every_field.json"} {
		wantJSON(t, mustParse(t, path, Options{}).Jobs, string(want))
	}
}

// A field that is added to the job but not to the parser could be set only through the API.
func TestTheSampleSetsEveryField(t *testing.T) {
	set := map[string]bool{}
	var visit func(path string, value reflect.Value)
	visit = func(path string, value reflect.Value) {
		set[path] = set[path] || !value.IsZero()
		if value.Kind() == reflect.Slice {
			for i := range value.Len() {
				visit(path, value.Index(i))
			}
		}
		if value.Kind() == reflect.Struct && value.Type() != reflect.TypeFor[structs.Budget]() {
			for field, inner := range value.Fields() {
				visit(path+"."+field.Name, inner)
			}
		}
	}
	for _, name := range []string{"every_field", "autoscale", "container", "interference", "opportunistic", "service"} {
		visit("Job", reflect.ValueOf(mustParse(t, "testdata/"+name+".hcl", Options{}).Jobs))
	}
	delete(set, "Job.TaskSpec.ImageDigests")   // A file pins an image in its name.
	delete(set, "Job.TaskSpec.SecretVersions") // The servers pin these.

	for path, isSet := range set {
		if !isSet {
			t.Errorf("no sample job sets %s", path)
		}
	}
}

func TestJobsAreAsWrittenInTheGivenEntitlement(t *testing.T) {
	result, err := parseText(`
job "a" { command = ["x"] }
job "a" {
  entitlement = "other"
  count       = null
  command     = ["x"]
}`, Options{Entitlement: "team"})
	if err != nil {
		t.Fatal(err)
	}
	wantJSON(t, result.Jobs, `[{"name": "a", "entitlement": "team", "command": ["x"]},
		{"name": "a", "entitlement": "other", "command": ["x"]}]`)
}

func TestWhatTheProcessSees(t *testing.T) {
	inFiles(t, map[string]string{"text": "${port.http} $${port.http} ${var.x}"})

	for expression, want := range map[string]string{
		`"${port.http}"`:                         "80",
		`port.http`:                              "80",
		`"$${port.http} $${HOME} $HOME $$"`:      "${port.http} ${HOME} $HOME $$",
		`"${"$"}${port.http}"`:                   "$80",
		`format("%s:%s", "a", port.http)`:        "a:80",
		`jsonencode({ at = port.http })`:         `{"at":"80"}`,
		`file("text")`:                           "${port.http} $${port.http} ${var.x}",
		`replace("on PORT", "PORT", port.http)`:  "on 80",
		`join(",", [for i in range(3) : i * 2])`: "0,2,4",
		`([{ a = "x" }][*].a)[0]`:                "x",
		`"%{for s in split(".", "a.b")}%{if s != "a"}${upper(s)}%{endif}%{endfor}"`: "B",
	} {
		result, err := parseText(`job "a" {`+"\n"+`port "http" {}`+"\n"+`command = ["x", `+expression+"]\n}",
			Options{})
		if err != nil {
			t.Errorf("%s: %v", expression, err)
			continue
		}
		if got, _ := structs.ExpandReferences(result.Jobs[0].Command[1], map[string]string{"TWINE_PORT_HTTP": "80"}); got != want {
			t.Errorf("%s: got %q, want %q", expression, got, want)
		}
	}
}

func TestFilesSavedOnWindowsGiveTheSameJob(t *testing.T) {
	clean := map[string]string{
		"jobs/job.hcl": "variable \"v\" {}\njob \"a\" {\n  command = [var.v, file(\"text\"), " +
			"<<-END\n    one\n    twö\n  END\n  ]\n}\n",
		"jobs/text": "a\nb\n",
		"vars.json": "{\n\"v\": \"é\"\n}\n",
	}

	for name, save := range map[string]func(string) (string, error){
		"UTF-8":          unicode.UTF8.NewEncoder().String,
		"UTF-8 with BOM": unicode.UTF8BOM.NewEncoder().String,
		"UTF-16LE":       unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String,
		"UTF-16BE":       unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String,
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{}
			for path, text := range clean {
				files[path], _ = save(strings.ReplaceAll(text, "\n", "\r\n"))
			}
			inFiles(t, files)

			result := mustParse(t, "jobs/job.hcl", Options{VarFiles: []string{"vars.json"}})
			wantJSON(t, result.Jobs[0].Command, `["é", "a\nb\n", "one\ntwö\n"]`)
		})
	}
}

func TestLikelyMistakesAreWarnedOf(t *testing.T) {
	result, err := parseText("job \"a\" {\n command = [\"sleep 60\"]\n resources { cpu = 500 }\n}", Options{})
	if err != nil || len(result.Warnings) != 2 ||
		!strings.Contains(result.Warnings[0], "no shell") || !strings.Contains(result.Warnings[1], "500 whole cores") {
		t.Errorf("got %q, %v", result.Warnings, err)
	}
}

func TestReadSettings(t *testing.T) {
	inFiles(t, map[string]string{
		"good.hcl": "on = true\nlist = [\"a\", 2]\nmap = { k = \"v\" }\nnone = null\n",
		"bad.hcl":  "a = [[1]]\nb = word\nblock {}\n",
	})

	settings, err := ReadSettings("good.hcl")
	want := []Setting{
		{"on", []string{"true"}, false, "good.hcl:1:1"},
		{"list", []string{"a", "2"}, false, "good.hcl:2:1"},
		{"map", []string{"k=v"}, true, "good.hcl:3:1"},
	}
	if err != nil || !reflect.DeepEqual(settings, want) {
		t.Errorf("got %v, %v", settings, err)
	}

	_, err = ReadSettings("bad.hcl")
	wantLines(t, err,
		"bad.hcl:1:1: a: each element", "bad.hcl:2:5: a value here cannot refer", "bad.hcl:3:1: Unexpected")
}

func TestLinesMayEndInCRAlone(t *testing.T) {
	result, err := Parse("-", Options{Stdin: strings.NewReader("# a remark\rjob \"a\" {\rcommand = [\"true\"]\r}\r")})
	if err != nil || len(result.Jobs) != 1 {
		t.Errorf("%d jobs, and the error %v", len(result.Jobs), err)
	}
}
