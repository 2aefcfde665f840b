package jobspec

import (
	"regexp"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// idleZero matches a number with a zero that its value does not keep, as in 007 or 1.10.
var idleZero = regexp.MustCompile(`^0\d|\.\d*0$`)

// evaluateFor returns the value of an expression that is given to v.
func (r *reader) evaluateFor(v *variable, expression hcl.Expression) cty.Value {
	kind := v.kind
	if kind == cty.DynamicPseudoType && v.value.Type() == cty.String {
		kind = cty.String
	}

	tree := r.native(expression)
	r.keepDigits(tree, kind)
	return r.evaluate(tree)
}

// keepDigits keeps the version 1.10 from becoming "1.1". Where kind wants a string,
// a number becomes the text that it was written as. Where kind is open, it warns.
func (r *reader) keepDigits(tree hclsyntax.Expression, kind cty.Type) {
	switch node := tree.(type) {
	case *hclsyntax.TupleConsExpr:
		for i, element := range node.Exprs {
			r.keepDigits(element, elementType(kind, i, ""))
		}
	case *hclsyntax.ObjectConsExpr:
		for i, item := range node.Items {
			key, _ := literalKey(item.KeyExpr)
			r.keepDigits(item.ValueExpr, elementType(kind, i, key))
		}
	case *hclsyntax.LiteralValueExpr:
		if node.Val.Type() != cty.Number || r.stopped() {
			return
		}

		written := r.sources[node.SrcRange.Filename][node.SrcRange.Start.Byte:node.SrcRange.End.Byte]
		switch {
		case kind == cty.String:
			node.Val = cty.StringVal(written)
		case kind == cty.DynamicPseudoType && !r.warnings.full && idleZero.MatchString(written):
			shown, _ := text(node.Val)
			r.warn(node.SrcRange, "%s is the number %s; write %q to keep it as text", written, shown, written)
		}
	}
}

// elementType returns the type that kind wants of its element with this index, or this key.
func elementType(kind cty.Type, index int, key string) cty.Type {
	switch {
	case kind.IsCollectionType():
		return kind.ElementType()
	case kind.IsTupleType() && index < kind.Length():
		return kind.TupleElementType(index)
	case kind.IsObjectType() && kind.HasAttribute(key):
		return kind.AttributeType(key)
	}
	return cty.DynamicPseudoType
}
