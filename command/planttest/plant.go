// Package planttest plants bugs in the product without changing its source, so that a test can show that it would catch them.
package planttest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Overlay copies a file with its one right text replaced by the wrong. It returns the value of -overlay with which
// the go command builds that copy in the original's place. It fails the test if the text is not there exactly once.
func Overlay(t *testing.T, file, right, wrong string) (path string) {
	t.Helper()

	original, err := filepath.Abs(file)
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(original)
	if err != nil {
		t.Fatal(err)
	}
	if count := strings.Count(string(source), right); count != 1 {
		t.Fatalf("%s has the text %q %d times, not once: plant this bug in the code as it is now", file, right, count)
	}

	patched := writeFile(t, "patched.go", []byte(strings.Replace(string(source), right, wrong, 1)))
	overlay, err := json.Marshal(map[string]any{"Replace": map[string]string{original: patched}})
	if err != nil {
		t.Fatal(err)
	}
	return writeFile(t, "overlay.json", overlay)
}

func writeFile(t *testing.T, name string, data []byte) (path string) {
	t.Helper()

	path = filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
