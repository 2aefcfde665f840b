package nomad

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/structs"
)

// isRuntime reports whether a name is one that Nomad leaves for its client to fill in, such as NOMAD_PORT_http or attr.cpu.arch.
func (r *hclReader) isRuntime(reference hcl.Traversal) bool {
	root := reference.RootName()
	_, iterator := r.iterators[root]
	return root != "var" && root != "local" && !iterator
}

// value works an expression out with the variables' defaults. A name that is filled in at run time stays as its "${...}".
func (r *hclReader) value(expression hclsyntax.Expression) (cty.Value, error) {
	source := r.spell(expression)
	if !r.afford(len(source) + nodeBytes) {
		return cty.DynamicVal, r.err
	}

	names := scope{}
	for _, reference := range expression.Variables() {
		root, name := reference.RootName(), member(reference)
		switch value, declared := r.variables[name]; {
		case root == "var" && declared:
			names.bind([]string{root, name}, value)
		case root == "local" && r.local(name) != nil:
			names.bind([]string{root, name}, r.local(name).value)
		case r.isRuntime(reference):
			spelt := r.spell(&hclsyntax.ScopeTraversalExpr{SrcRange: reference.SourceRange()})
			names.bind(strings.Split(spelt, "."), cty.StringVal("${"+spelt+"}"))
		case root == "var" || root == "local":
			return cty.DynamicVal, invalid("the file does not declare %s.%s", root, name)
		}
	}

	values := names.values()
	maps.Copy(values, r.iterators)
	value, err := r.foreign.Evaluate(source, values)
	if err != nil && structs.CodeOf(err) == structs.CodeTooLarge && r.err == nil {
		r.err = structs.Errorf(structs.CodeTooLarge, "%s:%d: %v", r.source.Name, expression.Range().Start.Line, err)
	}
	return value, err
}

// scope holds a cty.Value or another scope under each name.
type scope map[string]any

func (s scope) bind(path []string, value cty.Value) {
	if len(path) == 1 {
		s[path[0]] = value
		return
	}

	inner, is := s[path[0]].(scope)
	if !is {
		inner = scope{}
		s[path[0]] = inner
	}
	inner.bind(path[1:], value)
}

func (s scope) values() map[string]cty.Value {
	values := map[string]cty.Value{}
	for name, bound := range s {
		switch bound := bound.(type) {
		case scope:
			values[name] = cty.ObjectVal(bound.values())
		case cty.Value:
			values[name] = bound
		}
	}
	return values
}

func (r *hclReader) usesVariables(expression hclsyntax.Expression) bool {
	return slices.ContainsFunc(expression.Variables(), func(reference hcl.Traversal) bool {
		root, name := reference.RootName(), member(reference)
		return root == "var" || root == "local" && r.local(name) != nil && r.local(name).variable
	})
}

// isPortable reports whether an expression, which has that value, means the same in a Twine job that is saved elsewhere.
func (r *hclReader) isPortable(expression hclsyntax.Expression, value cty.Value) bool {
	source := r.spell(expression)
	portable := !strings.Contains(source, "<<") && !strings.Contains(source, "{{") && !strings.ContainsFunc(source, draft.IsHidden)

	for _, reference := range expression.Variables() {
		root, name := reference.RootName(), member(reference)
		portable = portable && (root == "var" || root == "local" && r.local(name) != nil && r.local(name).kept)
	}
	_ = hclsyntax.VisitAll(expression, func(node hclsyntax.Node) hcl.Diagnostics {
		if call, is := node.(*hclsyntax.FunctionCallExpr); is && (call.Name == "file" || !r.foreign.IsOwn(call.Name)) {
			portable = false
		}
		return nil
	})

	// What Nomad would go on to fill in or to render must be seen, to be translated.
	for _, inner := range cty.DeepValues(value) {
		if inner.Type() == cty.String && (strings.Contains(plain(inner), "${") || strings.Contains(plain(inner), "{{")) {
			return false
		}
	}
	return portable
}
