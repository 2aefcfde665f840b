package expression

import (
	"strconv"
	"strings"
	"testing"

	"github.com/twine/twine/structs"
)

func sample(labels map[string]string) *Input {
	return &Input{Name: "m1", Facts: &structs.Facts{
		Type: "gen5", Kernel: "6.12.3", Root: true, Labels: labels, Topology: structs.Topology{Rack: "r7"},
		Capacity: structs.Resources{CPU: 8 * structs.Core, Memory: 32 * structs.GiB},
	}}
}

func mustCompile(t *testing.T, source string) *Program {
	t.Helper()
	program, err := Condition(source)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func TestConditions(t *testing.T) {
	input := sample(map[string]string{"disk": "ssd", "example.com/slots": "4"})
	for source, want := range map[string]bool{
		"labels.disk == 'ssd'":                    true,
		"labels.absent == '' && !('x' in labels)": true,
		"int(labels['example.com/slots']) > 3":    true,
		"int(labels.disk) > 3":                    false,
		"!(int(labels.disk) > 3)":                 false,
		"type == 'gen5' and root":                 true,
		"rack not in ['r1', 'r7']":                false,
		"cpu >= 8 && memory > 32 * GB":            true,
		"cpu in [4, 8]":                           true,
		"memory > 32 * GiB || gpu > 0":            false,
		`kernel matches '^6\\.1[0-9]'`:            true,
		"upper(name) startsWith 'M'":              true,
	} {
		if got := mustCompile(t, source).Holds(input); got != want {
			t.Errorf("%s is %t", source, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	for source, want := range map[string]string{
		" ":                       "is empty",
		"root && lables.a == 'b'": `at character 9 of "root && lables.a == 'b'": unknown name "lables"`,
		"type == gen5":            "text goes in quotes",
		"type = 'gen5'":           "at character 6 ",
		"cpu > '8'":               "at character 5 ",
		"labels.disk":             "must be true or false",
		"memory >= 4GiB":          "write 4 * GiB",
		"memory >= 1.5 TB":        "write 1.5 * TB",
		`labels.disk = "4GiB"`:    "write ==",
		"labels.slots > 2":        "write int(labels.slots)",
		"dc == 'dc1'":             `did you mean "datacenter"`,
		"labels.disk != nil":      "nothing is nil",
		"free_cpu > 1":            "unknown name",
		"now() != ''":             "the only functions are",
		"$env.root":               "unknown name",

		"len(1..999999999) > 0":             "no ranges",
		"all([1, 2], # > 0)":                "the only functions are",
		"repeat(name, 999999) == ''":        "the only functions are",
		"let a = name + name; a == ''":      "can hold only",
		"name matches labels.pattern":       "a pattern in quotes",
		"name matches '(a{30}b{30}){30}'":   "too costly",
		strings.Repeat("1+", 200) + "1 > 0": "terms; the limit is 256",
		strings.Repeat("(", 4000):           "bytes; the limit is 2048",
	} {
		if _, err := Condition(source); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%.40s: got %v, want %s", source, err, want)
		}
	}
}

func TestAResultIsKeptForEachDistinctInput(t *testing.T) {
	one := mustCompile(t, "'disk' in labels && labels.disk != 'hdd'")
	all := mustCompile(t, "labels.disk == '' && len(labels) == 2")

	for i := range 2 * maxResults {
		labels := map[string]string{"host": strconv.Itoa(i)}
		if i%2 == 0 {
			labels["disk"] = ""
		}
		if input := sample(labels); one.Holds(input) != (i%2 == 0) || all.Holds(input) != (i%2 == 0) {
			t.Fatalf("wrong for %v", labels)
		}
	}
	if len(one.results) != 2 || len(all.results) > maxResults {
		t.Errorf("%d and %d results are kept", len(one.results), len(all.results))
	}
}

func TestCosts(t *testing.T) {
	input := sample(nil)
	input.Used, input.Tasks = structs.Resources{CPU: 6 * structs.Core}, 3

	for source, want := range map[string]int64{
		"free_cpu / cpu": 250_000,
		"-tasks":         -3_000_000,
		"root ? 1 : 2":   1_000_000,
		"free_gpu / gpu": 1e18,
		"-cpu / gpu":     -1e18,
	} {
		if program, err := Cost(source); err != nil || program.Millionths(input) != want {
			t.Errorf("%s is not %d: %v", source, want, err)
		}
	}
}
