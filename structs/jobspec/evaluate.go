package jobspec

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/twine/twine/structs"
)

// reader is the state of one reading of a file, with the files that it draws on.
type reader struct {
	report

	meter meter
	// joinBytes is what the texts so far have used of maxJoinBytes.
	joinBytes int64

	// sources are the texts that have been parsed, by name.
	sources map[string]string
	// directory is where file() starts from.
	directory string
	functions map[string]function.Function
	// variables are nil while their own values are read, and so are locals.
	variables map[string]cty.Value
	locals    map[string]*local
	// incomplete says that a variable is unknown.
	incomplete bool
}

// noDirectory is that of a reader for which file() fails.
const noDirectory = ""

func newReader(directory string) *reader {
	r := &reader{sources: map[string]string{}, directory: directory, meter: meter{left: baseAllowance}}
	r.functions = r.newFunctions()
	return r
}

// stopped says that reading on would tell the user nothing more.
func (r *reader) stopped() bool { return r.errors.full || r.meter.fault != "" }

// giveUp reports a limit past which nothing more is evaluated.
func (r *reader) giveUp(where hcl.Range, format string, args ...any) {
	r.meter.fault = fmt.Sprintf(format, args...)
	r.tooLarge(where, "%s", r.meter.fault)
}

// evaluate returns the value of an expression, which it uses up. After an error,
// which it reports, the value is unknown, so that one fault gives one message.
func (r *reader) evaluate(expression hcl.Expression) cty.Value {
	if r.stopped() {
		return cty.DynamicVal
	}

	tree := r.native(expression)
	context, ok := r.contextFor(tree)
	if !ok || r.stopped() {
		return cty.DynamicVal
	}

	// The walk cannot see through a meter, so it ends before one is attached.
	var nodes []hclsyntax.Node
	r.accept(hclsyntax.VisitAll(tree, func(node hclsyntax.Node) hcl.Diagnostics {
		nodes = append(nodes, node)
		return repeatedKeys(node)
	}))
	for _, node := range nodes {
		r.meter.attach(node)
	}

	value, diagnostics := metered{Expression: tree, meter: &r.meter}.Value(context)
	if r.meter.fault != "" {
		r.tooLarge(expression.Range(), "%s", r.meter.fault)
	}
	if !r.accept(diagnostics) {
		return cty.DynamicVal
	}
	return value
}

// contextFor binds the names that tree refers to, and reports whether all exist.
func (r *reader) contextFor(tree hclsyntax.Expression) (*hcl.EvalContext, bool) {
	scopes := map[string]map[string]cty.Value{}
	for _, reference := range tree.Variables() {
		scope, name := reference.RootName(), memberName(reference)
		value, err := r.resolve(scope, name)
		if err != nil {
			r.refuse(reference.SourceRange(), "", err)
			return nil, false
		}

		if scopes[scope] == nil {
			scopes[scope] = map[string]cty.Value{}
		}
		scopes[scope][name] = value
	}

	context := &hcl.EvalContext{Functions: r.functions, Variables: map[string]cty.Value{}}
	for scope, members := range scopes {
		context.Variables[scope] = cty.ObjectVal(members)
	}
	return context, true
}

// memberName returns the NAME of "var.NAME", or "".
func memberName(reference hcl.Traversal) string {
	if len(reference) > 1 {
		if step, ok := reference[1].(hcl.TraverseAttr); ok {
			return step.Name
		}
	}
	return ""
}

func (r *reader) resolve(scope, name string) (cty.Value, error) {
	scopes := append([]string{"var", "local"}, lateScopes...)

	switch _, isVariable := r.variables[scope]; {
	case r.variables == nil:
		return cty.NilVal, invalid("a value here cannot refer to %s; text needs double quotes", quote(scope))
	case isVariable && !slices.Contains(scopes, scope):
		return cty.NilVal, invalid("%s is not defined; the variable is var.%s", quote(scope), scope)
	case !slices.Contains(scopes, scope) && name != "":
		return cty.NilVal, invalid("%s is not one of %s%s", quote(scope), strings.Join(scopes, ", "), structs.DidYouMean(scope, scopes))
	case !slices.Contains(scopes, scope):
		return cty.NilVal, invalid("%s is not defined; text needs double quotes, and $${%s} passes on to a shell",
			quote(scope), scope)
	case name == "":
		return cty.NilVal, invalid("%s needs a name after it: %s.NAME", scope, scope)
	case slices.Contains(lateScopes, scope):
		return referenceValue(scope + "." + name), nil
	case scope == "local":
		return r.localValue(name)
	}

	value, declared := r.variables[name]
	if !declared {
		return cty.NilVal, undeclared("variable", name, r.variables)
	}
	return value, nil
}

func undeclared[T any](kind, name string, declared map[string]T) error {
	hint := structs.DidYouMean(name, slices.Sorted(maps.Keys(declared)))
	return invalid("the file declares no %s %s%s", kind, quote(name), hint)
}

// repeatedKeys finds a key that an object spells out twice. HCL would keep the last in silence.
func repeatedKeys(node hclsyntax.Node) hcl.Diagnostics {
	object, ok := node.(*hclsyntax.ObjectConsExpr)
	if !ok {
		return nil
	}

	seen := map[string]bool{}
	for _, item := range object.Items {
		key, ok := literalKey(item.KeyExpr)
		if ok && seen[key] {
			return hcl.Diagnostics{{
				Severity: hcl.DiagError, Subject: item.KeyExpr.Range().Ptr(),
				Summary: "Repeated key", Detail: quote(key) + " is given twice.",
			}}
		}
		seen[key] = seen[key] || ok
	}
	return nil
}

func literalKey(key hclsyntax.Expression) (string, bool) {
	switch key := key.(type) {
	case *hclsyntax.ObjectConsKeyExpr:
		if word := hcl.ExprAsKeyword(key); word != "" {
			return word, true
		}
		return literalKey(key.Wrapped)
	case *hclsyntax.TemplateExpr:
		if key.IsStringLiteral() {
			return literalKey(key.Parts[0])
		}
	case *hclsyntax.LiteralValueExpr:
		if key.Val.Type() == cty.String && key.Val.IsKnown() {
			return key.Val.AsString(), true
		}
	}
	return "", false
}
