package expression

import (
	"cmp"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"

	"github.com/twine/twine/structs"
)

// functions are all that an expression may call. None makes much more than it is given.
var functions = []string{"abs", "float", "int", "len", "lower", "max", "min", "upper"}

// inspector holds an expression to the language, and notes what it reads.
type inspector struct {
	program   *Program
	variables []*variable

	terms, patternSteps, labelUses int
	fault                          *file.Error
	// hint is advice for the case that the types turn out not to match.
	hint string
}

func (p *Program) inspect(root ast.Node, variables []*variable) (hint string, err error) {
	in := &inspector{program: p, variables: variables}
	ast.Walk(&root, in)
	p.allLabels = in.labelUses > len(p.labels)

	if in.terms > MaxTerms {
		return "", structs.Errorf(structs.CodeTooLarge, "the expression has %d terms; the limit is %d", in.terms, MaxTerms)
	}
	if in.fault != nil {
		return "", refusal(p.source, in.fault, "")
	}
	return in.hint, nil
}

// Visit implements ast.Visitor.
func (in *inspector) Visit(at *ast.Node) {
	in.terms++

	switch node := (*at).(type) {
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.StringNode, *ast.ArrayNode:
	case *ast.UnaryNode, *ast.ConditionalNode:
	case *ast.IdentifierNode:
		in.read(node)
	case *ast.MemberNode:
		in.readLabel(node.Node, node.Property)
	case *ast.BinaryNode:
		in.operate(node)
	case *ast.NilNode:
		in.refuse(node, "nothing is nil: a label that a machine lacks is ''")
	case *ast.BuiltinNode:
		if !slices.Contains(functions, node.Name) {
			in.refuseCall(node)
		}
	case *ast.CallNode:
		in.refuseCall(node)
	default:
		in.refuse(node, "an expression can hold only names, values, lists, operators and functions")
	}
}

func (in *inspector) read(node *ast.IdentifierNode) {
	var names []string
	for _, v := range in.variables {
		names = append(names, v.name)
	}
	at := slices.Index(names, node.Value)
	if at < 0 {
		hint := structs.DidYouMean(node.Value, names)
		if node.Value == "dc" {
			hint = `; did you mean "datacenter"?`
		} else if hint == "" {
			hint = "; text goes in quotes, and a label is labels.NAME"
		}
		in.refuse(node, "unknown name %.64q%s", node.Value, hint)
		return
	}

	v := in.variables[at]
	if v == labelsVariable {
		in.labelUses++
	}
	if !slices.Contains(in.program.reads, v) {
		in.program.reads = append(in.program.reads, v)
	}
}

// readLabel notes a use of labels that looks at only one of them.
func (in *inspector) readLabel(labels, name ast.Node) {
	identifier, _ := labels.(*ast.IdentifierNode)
	if text, fixed := name.(*ast.StringNode); fixed && identifier != nil && identifier.Value == labelsVariable.name {
		in.program.labels = append(in.program.labels, text.Value)
	}
}

func (in *inspector) operate(node *ast.BinaryNode) {
	in.hint = cmp.Or(in.hint, labelHint(node))

	switch node.Operator {
	case "..":
		in.refuse(node, "there are no ranges; compare with >= and <=")
	case "in":
		in.readLabel(node.Right, node.Left)
	case "matches":
		pattern, fixed := node.Right.(*ast.StringNode)
		if !fixed {
			in.refuse(node, "matches needs a pattern in quotes")
			return
		}

		parsed, err := syntax.Parse(pattern.Value, syntax.Perl)
		if err != nil {
			in.refuse(pattern, "%v", err)
		} else if in.patternSteps += steps(parsed); in.patternSteps > MaxPatternSteps {
			in.refuse(pattern, "the pattern is too costly: with its repeats written out, it has over %d steps", MaxPatternSteps)
		}
	}
}

// steps returns about how large a pattern is with its repeats written out.
func steps(pattern *syntax.Regexp) int {
	total := 1
	if pattern.Op == syntax.OpLiteral {
		total = len(pattern.Rune)
	}
	for _, part := range pattern.Sub {
		total += steps(part) * max(1, pattern.Min, pattern.Max)
	}
	return min(total, MaxPatternSteps+1)
}

func (in *inspector) refuseCall(node ast.Node) {
	in.refuse(node, "the only functions are %s", strings.Join(functions, ", "))
}

// refuse keeps the fault that comes first in the text.
func (in *inspector) refuse(node ast.Node, format string, args ...any) {
	if in.fault == nil || node.Location().From < in.fault.From {
		in.fault = &file.Error{Location: node.Location(), Message: fmt.Sprintf(format, args...)}
	}
}
