package jobspec

import (
	"errors"
	"io/fs"
	"strings"
	"testing"
	"unicode"

	"github.com/twine/twine/structs"
)

// wantLines fails unless err has exactly one line for each of want, with that text in it.
func wantLines(t *testing.T, err error, want ...string) {
	t.Helper()
	if err == nil {
		t.Errorf("got no error, want %q", want)
		return
	}

	lines := strings.Split(err.Error(), "\n")
	for i := range max(len(lines), len(want)) {
		if len(lines) != len(want) || !strings.Contains(lines[i], want[i]) {
			t.Errorf("got\n%v\nwant lines with %q", err, want)
			return
		}
	}
}

// inJob puts lines, from line 3, into a job that is otherwise valid.
func inJob(lines string) string { return "job \"a\" {\ncommand = [\"x\"]\n" + lines + "\n}\n" }

func TestOneFaultGivesOneLine(t *testing.T) {
	for source, want := range map[string]string{
		inJob(`cuont = 1`):                             `<stdin>:3:1: unknown field "cuont"; did you mean "count"?`,
		inJob(`resource {}`):                           `:3:1: unknown field "resource"; did you mean "resources"?`,
		inJob(`resources { memory = "256m" }`):         `:3:13: job "a": resources.memory: "256m" has an ambiguous unit`,
		inJob(`resources { memory = 256 }`):            `did you mean "256MiB"`,
		inJob(`resources { memory = "1MiB" }`):         `:3:13: job "a": resources.memory is 1MiB; it must be from 4MiB`,
		inJob(`resources { cpu = 0 }`):                 "cannot be zero",
		inJob(`resources = { cpu = 1 }`):               "resources is a block",
		inJob(`env { A = "b" }`):                       "env is not a block",
		inJob(`env = { A = 1, "A" = 2 }`):              `"A" is given twice`,
		inJob(`env = { A = [] }`):                      `env: "A": one value is needed`,
		inJob(`env = { A = "${HOME}" }`):               "$${HOME} passes",
		inJob(`env = { A = vars.x }`):                  `did you mean "var"?`,
		inJob(`env = { A = port.http }`):               `:3:1: job "a": env.A names the port "http"`,
		inJob(`env = { A = uper("a") }`):               `Did you mean "upper"?`,
		inJob(`env = { A = split("t", port.t)[0] }`):   "cannot be taken apart",
		inJob(`env = { A = file("missing") }`):         "cannot read missing",
		inJob(`env = { A = file(".") }`):               "not a regular file",
		inJob("count\u00a0= 1"):                        "The character here is U+00A0",
		inJob("user = <<END \n$x\nEND"):                "not even a space",
		inJob(`count = 1.5`):                           "not a whole number",
		inJob(`count = 1e15`):                          "out of range",
		inJob(`count = 1000001`):                       `:3:1: job "a": count is 1000001, but`,
		inJob(`count = `):                              ":3:9: Invalid expression",
		inJob(`check { port = port.http }`):            `a check takes port = "NAME"`,
		inJob("port \"p\" {}\ncheck { port = \"q\" }"): `:4:9: job "a": checks[0].port names the port "q"`,
		inJob("logs {}\nlogs {}"):                      ":4:1: there is already a logs block at line 3",
		inJob(`env = { A = task.indx }`):               `env.A names task.indx, but a task has only count, dir, fencing_number, index, ip`,
		inJob(`env = { A = upper(task.ip) }`):          "cannot be taken apart or changed",
		inJob(`work_dir = volume.data`):                `work_dir names the volume "data", which the job does not declare`,
		inJob(`work_dir = "../x"`):                     `work_dir is "../x"`,
		inJob(`env_files = ["a.env"]`):                 `env_files names the template "a.env"`,
		inJob(`user = task.index`):                     "${task.index} works only in a command",
		inJob(`port {}`):                               "Missing name for port",

		inJob("port \"p\" {}\ncheck {\nport = \"p\"\ngrpc_service = \"a\"\n}"): "needs grpc = true",
		inJob("port \"p\" {}\ncheck {\nport = \"p\"\nserver_name = \"a\"\n}"):  "needs a path, tls or grpc",

		inJob(`disruption { max_unavailable = 0 }`): "would forbid every update",

		inJob("type = \"batch\"\ncheck { command = [\"x\"] }"): `:4:1: job "a": checks do not apply`,

		inJob(`group "g" {}`):                  ":3:1: this looks like a Nomad job",
		inJob("") + inJob(""):                  `:5:1: job "a" is already defined at line 1`,
		`job "a" { comand = ["x"] }`:           `did you mean "command"?`,
		`job "a" { command = "sleep 1" }`:      "a list is needed",
		`job "a" {}`:                           `:1:5: job "a": command is missing`,
		`job "A" { command = ["x"] }`:          `try "a"`,
		`jobs "a" {}`:                          `did you mean "job"?`,
		`{"name": "a"}`:                        `{"job": {"NAME"`,
		`{"job": {"a": {"comand": ["x"]}}}`:    `:1:16: unknown field "comand"; did you mean "command"?`,
		`{"job": {"a": {"command": ["${"]}}}`:  "<stdin>:1:",
		`{"job": {"a": {"command": ["x"],}}}`:  "Trailing comma",
		"# nothing\n":                          "<stdin>: the file has no job",
		"\n# caf\xe9\n":                        "<stdin>:2: this is not UTF-8 text",
		"locals { a = local.a }\n" + inJob(""): `local "a" depends on itself`,
	} {
		_, err := parseText(source, Options{})
		wantLines(t, err, want)
	}
}

func TestAMisplacedOrForeignFieldGetsAHint(t *testing.T) {
	for lines, want := range map[string]string{
		`memory = "1GiB"`:                              `:3:1: "memory" is a field of the resources block`,
		`update { max_unavailable = 2 }`:               "a field of the disruption block",
		`resources { count = 2 }`:                      "a field of the job itself, not of its resources block",
		`update { max_parallel = 2 }`:                  "disruption { max_unavailable = N }",
		"check {\ntype = \"script\"\ncommand = [1]\n}": "a port and a path make an HTTP check",
	} {
		_, err := parseText(inJob(lines), Options{})
		wantLines(t, err, want)
	}
}

func TestSeveralFaultsComeTogetherInOrder(t *testing.T) {
	_, err := parseText(inJob("stop_signal = \"TERM\"\ncount = \"many\"\nusr = \"x\"")+`job "b" {}`, Options{})
	wantLines(t, err, ":3:1:", ":4:1:", ":5:1:", ":7:5:")

	_, err = parseText(strings.Repeat("job \"a\" {}\n", 1000), Options{})
	if lines := strings.Split(err.Error(), "\n"); len(lines) != maxNotes+1 {
		t.Errorf("got %d lines", len(lines))
	}
}

func TestAMissingFileKeepsItsCause(t *testing.T) {
	_, err := Parse("missing.hcl", Options{})
	if !errors.Is(err, fs.ErrNotExist) || structs.CodeOf(err) != structs.CodeInvalid {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, path := range []string{"testdata/every_field.hcl", "testdata/every_field.json", "testdata/entitlements.hcl"} {
		text, err := ReadText(path, MaxFileBytes)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text, false)
	}
	f.Add("variable \"v\" { type = map(list(number)) }\n"+inJob(`env = { for k, v in var.v : k => v[*] }`), true)
	f.Add(inJob(`env = { A = "%{if 1 % 2 < 3}${format("%5d", -1)}%{else}${join("", ["a"])}%{endif}" }`), false)
	f.Add(inJob(`env = merge(true ? null : {}, { (lookup({}, "a", "\u001b")) = coalesce(null, 1) })`), false)

	f.Fuzz(func(t *testing.T, source string, allowUnset bool) {
		source = strings.ReplaceAll(source, "file", "chomp") // Read nothing of the machine.
		result, err := parseText(source, Options{AllowUnset: allowUnset})
		if err != nil {
			unsafe := strings.ContainsFunc(err.Error(), func(r rune) bool { return r != '\n' && unicode.IsControl(r) })
			if unsafe || structs.CodeOf(err) == structs.CodeInternal {
				t.Fatalf("a bad refusal: %q", err)
			}
			return
		}

		for _, job := range result.Jobs {
			job = job.WithDefaults()
			if err := job.Validate(); err != nil && !allowUnset {
				t.Fatalf("an invalid job was accepted: %v", err)
			}
		}
	})
}
