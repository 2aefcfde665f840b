// Package planttest plants bugs in the product without changing its source, so that a test can show that it would catch them.
package planttest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Overlay copies a file with its one right text replaced by the wrong. It returns the value of -overlay
// with which the go command builds that copy in the original's place.
func Overlay(t *testing.T, file, right, wrong string) (path string) {
	t.Helper()

	original, source := plant(t, file, right, wrong)
	overlay, err := json.Marshal(map[string]any{"Replace": map[string]string{original: writeFile(t, "patched.go", source)}})
	check(t, err)
	return writeFile(t, "overlay.json", overlay)
}

// plant returns the file's absolute path, and its source with the bug.
func plant(t *testing.T, file, right, wrong string) (original string, patched []byte) {
	t.Helper()

	original, err := filepath.Abs(file)
	check(t, err)
	source, err := os.ReadFile(original)
	check(t, err)

	if count := strings.Count(string(source), right); count != 1 {
		t.Fatalf("%s has the text %q %d times, not once: plant this bug in the code as it is now", file, right, count)
	}
	return original, []byte(strings.Replace(string(source), right, wrong, 1))
}

func writeFile(t *testing.T, name string, data []byte) (path string) {
	t.Helper()

	path = filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, data, 0o600))
	return path
}

func check(t *testing.T, err error) {
	t.Helper()

	if err != nil {
		t.Fatal(err)
	}
}
