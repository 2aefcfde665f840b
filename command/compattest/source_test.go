package compattest

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"iter"
	"os"
	"strings"
	"sync"
	"testing"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/twine/twine/"

var loadSource = sync.OnceValues(func() ([]*packages.Package, error) {
	mode := packages.NeedName | packages.NeedFiles | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo
	config := &packages.Config{Mode: mode, Dir: "../..", Env: append(os.Environ(), "GOOS=linux")}
	return packages.Load(config, "./agent/...", "./api/...", "./command/...", "./fsm/...", "./server/...", "./structs/...")
})

// product returns the packages of the binary, by their directories.
func product(t *testing.T) map[string]*packages.Package {
	t.Helper()
	loaded, err := loadSource()
	must(t, err)

	found := map[string]*packages.Package{}
	for _, pkg := range loaded {
		dir := dirOf(pkg.Types)
		if strings.HasSuffix(dir, "test") || strings.HasPrefix(dir, "command/e2e") || strings.HasPrefix(dir, "command/bench") {
			continue
		}
		if len(pkg.Errors) > 0 {
			t.Fatal(pkg.Errors)
		}

		// Only this tells "go test" that the result depends on the files.
		for _, name := range pkg.GoFiles {
			_, err := os.Stat(name)
			must(t, err)
		}
		found[dir] = pkg
	}
	return found
}

func dirOf(pkg *types.Package) string { return strings.TrimPrefix(pkg.Path(), module) }

// declared yields what is declared at the top of a package.
func declared(pkg *types.Package) iter.Seq[types.Object] {
	return func(yield func(types.Object) bool) {
		for _, name := range pkg.Scope().Names() {
			if !yield(pkg.Scope().Lookup(name)) {
				return
			}
		}
	}
}

// sample returns a package of the declarations, which import nothing. In them, ' stands for `.
func sample(t *testing.T, declarations string) *packages.Package {
	t.Helper()

	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "sample.go", "package sample\n"+strings.ReplaceAll(declarations, "'", "`"), 0)
	must(t, err)

	pkg := &packages.Package{Syntax: []*ast.File{file}, TypesInfo: &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}}
	pkg.Types, err = new(types.Config).Check(module+"sample", files, pkg.Syntax, pkg.TypesInfo)
	must(t, err)
	return pkg
}
