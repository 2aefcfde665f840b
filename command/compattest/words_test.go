package compattest

import (
	"go/ast"
	"go/constant"
	"go/types"
	"os"
	"regexp"
	"slices"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/twine/twine/server/checkup"
	"github.com/twine/twine/structs"
)

// These are the words that programs and files use, and that are kept in lists and not in constants.
func TestTheVocabularyIsKept(t *testing.T) {
	source := product(t)

	var today facts
	for _, list := range []struct{ dir, name, kind string }{
		{"structs", "taskVariables", "part of a reference to a task"},
		{"structs/expression", "labelsVariable", "variable of an expression"},
		{"structs/expression", "machineVariables", "variable of an expression"},
		{"structs/expression", "costVariables", "variable of a policy"},
		{"structs/expression", "functions", "function of an expression"},
		{"structs/render", "functions", "function of a template"},
	} {
		for _, word := range wordsIn(source[list.dir], list.name) {
			today.add("%q is a %s", word, list.kind)
		}
	}

	for object := range declared(source["structs"].Types) {
		if _, isVariable := object.(*types.Var); isVariable && object.Exported() {
			for _, word := range wordsIn(source["structs"], object.Name()) {
				today.add("%q is one of structs.%s", word, object.Name())
			}
		}
	}
	for _, kind := range checkup.Kinds {
		today.add("%q is a type of finding", kind.Type)
	}
	checkRecord(t, "words", today)
}

// wordsIn returns the constant strings in the variable or the function of that name.
func wordsIn(pkg *packages.Package, name string) (words []string) {
	for _, file := range pkg.Syntax {
		for node := range ast.Preorder(file) {
			if !declares(node, name) {
				continue
			}
			for inner := range ast.Preorder(node) {
				expression, _ := inner.(ast.Expr)
				if value := pkg.TypesInfo.Types[expression].Value; value != nil && value.Kind() == constant.String {
					words = append(words, constant.StringVal(value))
				}
			}
		}
	}
	return slices.DeleteFunc(words, func(word string) bool { return word == "" })
}

func declares(node ast.Node, name string) bool {
	switch node := node.(type) {
	case *ast.ValueSpec:
		return node.Names[0].Name == name
	case *ast.FuncDecl:
		return node.Name.Name == name
	}
	return false
}

func TestTheEnvironmentVariablesAreKept(t *testing.T) {
	name := regexp.MustCompile(`^"(TWINE_[A-Z_]+)=?"$`)

	var today facts
	for _, scope := range []string{"port", "host_port", "volume"} {
		today.add("%s", structs.ReferenceEnvName(scope+".name"))
	}
	for _, pkg := range product(t) {
		for _, file := range pkg.Syntax {
			for node := range ast.Preorder(file) {
				if literal, ok := node.(*ast.BasicLit); ok && name.MatchString(literal.Value) {
					today.add("%s", name.FindStringSubmatch(literal.Value)[1])
				}
			}
		}
	}
	checkRecord(t, "environment", today)
}

// Another test holds the manual to the metrics that a real server exports, and to their labels.
func TestTheMetricsAreKept(t *testing.T) {
	page, err := os.ReadFile("../../website/docs/monitoring.md")
	must(t, err)
	code := regexp.MustCompile("`(\\w+)`")

	var today facts
	for _, cells := range regexp.MustCompile("(?m)^\\| (`twine_[^|]+)\\|([^|]*)").FindAllStringSubmatch(string(page), -1) {
		for _, metric := range code.FindAllStringSubmatch(cells[1], -1) {
			today.add("%s is a metric", metric[1])
			for _, label := range code.FindAllStringSubmatch(cells[2], -1) {
				today.add("%s has the label %s", metric[1], label[1])
			}
		}
	}
	checkRecord(t, "metrics", today)
}
