package website

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobspec"
)

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("%s matches nothing: %v", pattern, err)
	}
	return paths
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestExampleFilesAreValid(t *testing.T) {
	for _, path := range glob(t, "examples/*.hcl") {
		if result, err := jobspec.Parse(path, jobspec.Options{}); err != nil || len(result.Warnings) > 0 {
			t.Errorf("%s: %v %v", path, err, result.Warnings)
		}
	}
}

const topBlock = "(job|entitlement|machine_type|profile|power_domain)"

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```(hcl|json)\n(.*?)^ *```")
	fileBlock = regexp.MustCompile(`(?m)^\s*` + topBlock + `\s+"|\A\s*\{\s*"` + topBlock + `":\s*\{`)
)

// A block of HCL is a file of jobs or entitlements or, if it has neither, of settings.
// The blocks are read as if they lay beside the examples.
func TestFilesInTheManualAreValid(t *testing.T) {
	t.Chdir("examples")
	readme, _ := filepath.Glob("../../README.md")

	jobs, entitlements := 0, 0
	for _, page := range slices.Concat(glob(t, "../docs/*.md"), readme) {
		for _, match := range codeBlock.FindAllStringSubmatch(read(t, page), -1) {
			language, source := match[1], match[2]

			if fileBlock.MatchString(source) {
				result, err := jobspec.Parse("-", jobspec.Options{Stdin: strings.NewReader(source)})
				if err != nil || len(result.Warnings) > 0 {
					t.Errorf("%s: %v %v in\n%s", page, err, result.Warnings, source)
				}
				jobs, entitlements = jobs+len(result.Jobs), entitlements+len(result.Entitlements)
			} else if language == "hcl" {
				checkSettings(t, page, source)
			}
		}
	}

	if jobs == 0 || entitlements == 0 {
		t.Errorf("the manual has %d jobs and %d entitlements", jobs, entitlements)
	}
}

func checkSettings(t *testing.T, page, source string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "settings.hcl")
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := jobspec.ReadSettings(path); err != nil {
		t.Errorf("%s: %v in\n%s", page, err, source)
	}
}

func TestTheJobReferenceNamesEverySignal(t *testing.T) {
	page := read(t, "docs/jobs.md")
	for _, name := range structs.Signals {
		if !strings.Contains(page, "`"+name+"`") {
			t.Errorf("docs/jobs.md does not name %s", name)
		}
	}
}
