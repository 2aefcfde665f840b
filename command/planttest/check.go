package planttest

import (
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// listings has, for each directory, the result of exportsFor.
var listings sync.Map

// Check fails the test unless the bug has its place, and its package passes the type checker with it. It builds nothing with the bug.
func Check(t *testing.T, file, right, wrong string) {
	t.Helper()

	original, patched := plant(t, file, right, wrong)
	found, err := build.ImportDir(filepath.Dir(original), 0)
	check(t, err)

	positions := token.NewFileSet()
	var files []*ast.File
	for _, name := range found.GoFiles {
		var source any
		if name == filepath.Base(original) {
			source = patched
		}
		parsed, err := parser.ParseFile(positions, filepath.Join(found.Dir, name), source, parser.SkipObjectResolution)
		check(t, err)
		files = append(files, parsed)
	}

	exports := exportsFor(t, found.Dir)
	open := func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) }
	config := types.Config{Importer: importer.ForCompiler(positions, "gc", open)}
	if _, err := config.Check(found.Name, positions, files, nil); err != nil {
		t.Fatalf("with the bug, %v: plant it in the code as it is now", err)
	}
}

// exportsFor returns the files that have the types of a package's dependencies, by their import paths.
func exportsFor(t *testing.T, dir string) map[string]string {
	t.Helper()

	known, _ := listings.Load(dir)
	if exports, listed := known.(map[string]string); listed {
		return exports
	}

	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-export", "-f", "{{.ImportPath}} {{.Export}}", dir)
	list.Stderr = t.Output()
	output, err := list.Output()
	check(t, err)

	exports := map[string]string{}
	for line := range strings.Lines(string(output)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	listings.Store(dir, exports)
	return exports
}
