package structs

import (
	"strings"
	"testing"
)

func TestParseJobID(t *testing.T) {
	testParser(t, func(text string) (JobID, error) { return ParseJobID(text, "team") },
		map[string]JobID{"web": {"team", "web"}, "search/web_2-a": {"search", "web_2-a"}, "7": {"team", "7"}},
		map[string]string{
			"": "job name is empty", "/web": "entitlement name is empty", "a/b/c": "not a job",
			"My Job": `try "my-job"`, "..": "lower-case", "-web": `try "web"`, "web\n": `"web\n"`,
			strings.Repeat("a", 64): "longer than 63",
		})

	if id, _ := ParseJobID("web", ""); id.Entitlement != DefaultEntitlement {
		t.Errorf("got %s", id)
	}
}

func TestMemberNamesAreHostNames(t *testing.T) {
	testParser(t, func(name string) (bool, error) { return true, ValidateMemberName("machine", name) },
		map[string]bool{"Web-01.example.com": true, "a_b": true},
		map[string]string{"": "empty", "a/b": "must be", "-a": "must be", strings.Repeat("a", 254): "longer"})
}

func TestNearest(t *testing.T) {
	known := []string{"command", "count", "env", "cpu", "cpu_max", "resources"}
	for name, want := range map[string]string{
		"comand": "command", "cuont": "count", "ENV": "env", "resource": "resources", "cpumax": "cpu_max",
		"driver": "", "x": "", "": "",
	} {
		if got := Nearest(name, known); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}
