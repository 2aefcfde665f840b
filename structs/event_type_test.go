package structs

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var eventTypeLiteral = regexp.MustCompile(`^"[a-z_]+\.[a-z_]+"$`)

// typeExpression returns what node makes the type of an event, if anything: the
// value of a field Type, or the arguments of a function whose name ends in "event".
func typeExpression(node ast.Node) []ast.Expr {
	name := func(expression ast.Expr) string {
		if selector, ok := expression.(*ast.SelectorExpr); ok {
			expression = selector.Sel
		}
		if identifier, ok := expression.(*ast.Ident); ok {
			return strings.ToLower(identifier.Name)
		}
		return ""
	}

	switch node := node.(type) {
	case *ast.KeyValueExpr:
		if name(node.Key) == "type" {
			return []ast.Expr{node.Value}
		}
	case *ast.AssignStmt:
		if name(node.Lhs[0]) == "type" {
			return node.Rhs
		}
	case *ast.CallExpr:
		if strings.HasSuffix(name(node.Fun), "event") {
			return node.Args
		}
	}
	return nil
}

func emittedEventTypes(t *testing.T) (types []string) {
	err := filepath.WalkDir("../fsm", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			return err
		}

		for node := range ast.Preorder(file) {
			for _, expression := range typeExpression(node) {
				if literal, ok := expression.(*ast.BasicLit); ok && eventTypeLiteral.MatchString(literal.Value) {
					types = append(types, strings.Trim(literal.Value, `"`))
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return types
}

func TestEventTypesAreThoseEmittedAndDocumented(t *testing.T) {
	manual, err := os.ReadFile("../website/docs/monitoring.md")
	if err != nil {
		t.Fatal(err)
	}

	// A reader, and no state machine, makes event.missed.
	emitted := append(emittedEventTypes(t), "event.missed")
	for _, kind := range emitted {
		if !slices.Contains(EventTypes, kind) {
			t.Errorf("%s is emitted, but is not in EventTypes", kind)
		}
	}

	for _, kind := range EventTypes {
		if !slices.Contains(emitted, kind) {
			t.Errorf("nothing emits %s", kind)
		}
		if !strings.Contains(string(manual), "`"+kind+"`") {
			t.Errorf("monitoring.md lacks %s", kind)
		}
	}
}

func TestAnEventFilterMustBeAbleToMatch(t *testing.T) {
	for _, filter := range []string{"", "task", "task.failed"} {
		if err := ValidateEventFilter(filter); err != nil {
			t.Error(err)
		}
	}

	for filter, want := range map[string]string{
		"task.faild":      `did you mean "task.failed"?`,
		"tasks":           `did you mean "task"?`,
		"rollout.aborted": "there are rollout.completed, rollout.halted",
		"allocation":      "one of the nouns cluster, server,",
	} {
		if err := ValidateEventFilter(filter); CodeOf(err) != CodeInvalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", filter, err, want)
		}
	}
}
