package nomad

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
)

// nodeBytes is about what a node takes beside its text.
const nodeBytes = 128

func (r *hclReader) spell(expression hcl.Expression) string {
	where := expression.Range()
	if where.Start.Byte > where.End.Byte || where.End.Byte > len(r.source.Text) {
		return ""
	}
	return r.source.Text[where.Start.Byte:where.End.Byte]
}

// node returns what an expression stands for, or nil for null.
func (r *hclReader) node(expression hclsyntax.Expression) *tree.Node {
	n := &tree.Node{Line: expression.Range().Start.Line}
	if !r.afford(nodeBytes) {
		return n
	}

	switch e := expression.(type) {
	case *hclsyntax.LiteralValueExpr:
		return r.nodeOf(e.Val, "", n.Line)
	case *hclsyntax.ParenthesesExpr:
		return r.node(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return r.node(e.Wrapped)
	case *hclsyntax.TemplateExpr:
		if !slices.ContainsFunc(e.Parts, r.isDirective) {
			n.Value, n.Heredoc = r.join(e.Parts), strings.HasPrefix(r.spell(e), "<<")
			return n
		}
	case *hclsyntax.TupleConsExpr:
		n.Shape = tree.List
		for _, element := range e.Exprs {
			adopt(n, r.node(element))
		}
		return n
	case *hclsyntax.ObjectConsExpr:
		n.Shape = tree.Block
		for _, item := range e.Items {
			adopt(n, keyed(r.key(item.KeyExpr), r.node(item.ValueExpr)))
		}
		return n
	case *hclsyntax.ScopeTraversalExpr:
		if l := r.local(member(e.Traversal)); e.Traversal.RootName() == "local" && len(e.Traversal) == 2 && l != nil && l.node != nil {
			clone, bytes := l.node.Clone(n.Line)
			r.afford(bytes)
			return clone
		}
		if r.isRuntime(e.Traversal) {
			n.Value = "${" + r.spell(e) + "}"
			return n
		}
	}
	return r.computed(expression, n.Line)
}

// isDirective reports whether a part of a template is an "if" or a "for", which is no expression by itself.
func (r *hclReader) isDirective(part hclsyntax.Expression) bool {
	_, literal := part.(*hclsyntax.LiteralValueExpr)
	return !literal && strings.HasPrefix(r.spell(part), "%{")
}

func (r *hclReader) join(parts []hclsyntax.Expression) string {
	var text strings.Builder
	for _, part := range parts {
		if n := r.node(part); n != nil && n.Whole != "" {
			text.WriteString(draft.Refer(draft.Expression, n.Whole))
		} else if n != nil {
			text.WriteString(n.Value)
		}
	}
	return text.String()
}

func (r *hclReader) key(expression hclsyntax.Expression) string {
	key, is := expression.(*hclsyntax.ObjectConsKeyExpr)
	if !is {
		return r.spell(expression)
	}
	if _, bare := key.Wrapped.(*hclsyntax.ScopeTraversalExpr); bare && !key.ForceNonLiteral {
		return r.spell(key)
	}
	return r.join([]hclsyntax.Expression{key.Wrapped})
}

// computed is node for an expression that is more than its parts.
func (r *hclReader) computed(expression hclsyntax.Expression, line int) *tree.Node {
	source := r.spell(expression)
	value, err := r.value(expression)
	if err == nil && len(expression.Variables()) > 0 && r.isPortable(expression, value) {
		return r.nodeOf(value, source, line)
	}

	if err != nil || !value.IsWhollyKnown() {
		cause := cmp.Or(err, invalid("a variable has no value"))
		asked := r.file.Ask(draft.Expression, fmt.Sprint("line-", line), fmt.Sprintf("the value of %.200s", source))
		r.file.Note(line, "%s cannot be worked out (%s): set %s to its value", source, cause.Error(), draft.Variable(asked))
		return &tree.Node{Line: line, Value: asked}
	}

	if r.usesVariables(expression) {
		r.file.Note(line, "%s is worked out as the variables are now: for other values, import again with -var", source)
	}
	return r.nodeOf(value, "", line)
}

// nodeOf returns a value as a node, which refers to source if that is not empty.
func (r *hclReader) nodeOf(value cty.Value, source string, line int) *tree.Node {
	n, kind := &tree.Node{Line: line}, value.Type()
	switch {
	case value.IsNull() && source == "":
		return nil
	case kind.IsMapType() || kind.IsObjectType():
		n.Shape, n.Whole = tree.Block, source
	case kind.IsCollectionType() || kind.IsTupleType():
		n.Shape, n.Whole = tree.List, source
	case source == "":
		n.Value = plain(value)
	default:
		n.Value = draft.Part{Kind: draft.Expression, Source: source, Value: plain(value), Known: value.IsKnown() && !value.IsNull()}.String()
	}

	if !r.afford(nodeBytes+len(n.Value)) || n.Shape == tree.Scalar || !value.IsKnown() || value.IsNull() {
		return n
	}
	for key, element := range value.Elements() {
		if n.Shape == tree.List && element.IsWhollyKnown() {
			adopt(n, r.nodeOf(element, "", line))
		} else if n.Shape == tree.Block {
			adopt(n, keyed(plain(key), r.nodeOf(element, elementOf(source, plain(key)), line)))
		}
	}
	return n
}

func elementOf(source, key string) string {
	if source == "" {
		return ""
	}
	return fmt.Sprintf("%s[%s]", operand(source), cmp.Or(draft.Quote(key), `""`))
}

// operand returns an expression so that another can have it as a part.
func operand(source string) string {
	if strings.ContainsAny(source, " +*/?") {
		return "(" + source + ")"
	}
	return source
}

// plain returns a string, a number or a truth value as text.
func plain(value cty.Value) string {
	converted, err := convert.Convert(value, cty.String)
	if err != nil || !converted.IsKnown() || converted.IsNull() {
		return ""
	}
	return converted.AsString()
}
