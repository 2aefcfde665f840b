package expression

import (
	"fmt"
	"regexp"

	"github.com/expr-lang/expr/ast"
)

var (
	quoted     = regexp.MustCompile(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'`)
	joinedUnit = regexp.MustCompile(`\b(\d+(?:\.\d+)?) *([MGT]i?B)\b`)
	loneEquals = regexp.MustCompile(`[^=!<>]=([^=~<>]|$)`)
)

// syntaxHint returns advice on a common slip in a source that does not parse, or "".
func syntaxHint(source string) string {
	bare := quoted.ReplaceAllString(source, "''")
	if size := joinedUnit.FindStringSubmatch(bare); size != nil {
		return fmt.Sprintf("; a size is a product, so write %.20s * %s", size[1], size[2])
	}
	if loneEquals.MatchString(bare) {
		return "; to compare, write =="
	}
	return ""
}

// labelHint returns advice on an operator that has a label on one side and a number on the other, or "".
func labelHint(node *ast.BinaryNode) string {
	for _, sides := range [][2]ast.Node{{node.Left, node.Right}, {node.Right, node.Left}} {
		label, isMember := sides[0].(*ast.MemberNode)
		switch sides[1].(type) {
		case *ast.IntegerNode, *ast.FloatNode:
			if isMember && label.Node.String() == labelsVariable.name {
				return fmt.Sprintf("; a label is text, so write int(%.80s)", label)
			}
		}
	}
	return ""
}
