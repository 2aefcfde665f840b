package nomad

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
	"github.com/twine/twine/structs/jobspec"
)

// variable is a declaration, in either of Nomad's two forms.
type variable struct {
	name    string
	kind    cty.Type
	value   cty.Value
	written *draft.Block
}

func (r *hclReader) readVariables(blocks hclsyntax.Blocks) {
	declared := map[string]*variable{}
	declare := func(name string, attributes hclsyntax.Attributes) {
		if declared[name] == nil && len(declared) <= jobspec.MaxNames {
			declared[name] = r.declare(name, attributes)
		}
	}

	for _, block := range blocks {
		if block.Type == "variable" && len(block.Labels) == 1 {
			declare(block.Labels[0], block.Body.Attributes)
			r.noteRest(block)
		} else if block.Type == "variables" {
			for _, attribute := range inOrder(block.Body.Attributes) {
				declare(attribute.Name, hclsyntax.Attributes{"default": attribute})
			}
		}
	}

	for _, path := range r.source.VarFiles {
		r.err = cmp.Or(r.err, r.assignFromFile(declared, path))
	}
	for _, pair := range r.source.Vars {
		r.err = cmp.Or(r.err, r.assignFromFlag(declared, pair))
	}

	for _, name := range slices.Sorted(maps.Keys(declared)) {
		v := declared[name]
		if r.variables[name] = v.value; v.value.IsWhollyKnown() {
			v.written.Set("default", draft.Value(hclwrite.TokensForValue(v.value).Bytes()))
		}
	}
}

func (r *hclReader) declare(name string, attributes hclsyntax.Attributes) *variable {
	v := &variable{name: name, kind: cty.DynamicPseudoType, written: r.file.Declare(name)}
	if description := attributes["description"]; description != nil {
		if value, _ := r.value(description.Expr); value.Type() == cty.String && value.IsKnown() && !value.IsNull() {
			v.written.Set("description", draft.Quote(strings.TrimSpace(value.AsString())))
		}
	}

	if kind := attributes["type"]; kind != nil {
		if parsed, diagnostics := typeexpr.TypeConstraint(kind.Expr); !diagnostics.HasErrors() {
			v.kind = parsed
			v.written.Set("type", draft.Value(typeexpr.TypeString(parsed)))
		} else {
			r.file.Note(kind.SrcRange.Start.Line, "the type of var.%s is left out: write one such as string or list(string)", name)
		}
	}

	v.value = cty.UnknownVal(v.kind)
	if given := attributes["default"]; given != nil {
		value, err := r.value(given.Expr)
		if err = cmp.Or(err, v.assign(value)); err != nil {
			r.file.Note(given.SrcRange.Start.Line, "the default of var.%s is left out (%s): give it with -var", name, err.Error())
		}
	}
	return v
}

func (r *hclReader) noteRest(block *hclsyntax.Block) {
	for name, attribute := range block.Body.Attributes {
		if !slices.Contains([]string{"type", "default", "description"}, name) {
			r.file.Note(attribute.SrcRange.Start.Line, "%s is left out of var.%s: a value that must not be shown belongs in a secret",
				name, block.Labels[0])
		}
	}
	for _, inner := range block.Body.Blocks {
		r.file.Note(inner.TypeRange.Start.Line, "%s is left out of var.%s: check the value before job run", inner.Type, block.Labels[0])
	}
}

func (v *variable) assign(value cty.Value) error {
	converted, err := convert.Convert(value, v.kind)
	if err != nil {
		return invalid("variable %q is of type %s: %v", v.name, typeexpr.TypeString(v.kind), err)
	}
	v.value = converted
	return nil
}

func (r *hclReader) assignFromFlag(declared map[string]*variable, pair string) error {
	name, given, _ := strings.Cut(pair, "=")
	v := declared[name]
	switch {
	case v == nil:
		return invalid("-var %s: the file declares no such variable", name)
	case v.value.Type().IsPrimitiveType() || v.value.Type() == cty.DynamicPseudoType:
		return v.assign(cty.StringVal(given))
	}

	value, err := r.foreign.Evaluate(given, nil)
	if err != nil {
		return invalid("-var %s: %v", name, err)
	}
	return v.assign(value)
}

// assignFromFile passes over names that are not declared, since one file may serve many jobs.
func (r *hclReader) assignFromFile(declared map[string]*variable, path string) error {
	text, err := jobspec.ReadText(path, jobspec.MaxFileBytes)
	if err != nil {
		return err
	}
	body, err := r.foreign.Parse(path, text)
	if err != nil {
		return err
	}

	attributes, diagnostics := body.JustAttributes()
	if diagnostics.HasErrors() {
		return invalid("%v", diagnostics[0])
	}
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if v := declared[name]; v != nil {
			value, err := r.foreign.Evaluate(string(attributes[name].Expr.Range().SliceBytes([]byte(text))), nil)
			if err = cmp.Or(err, v.assign(value)); err != nil {
				return invalid("%s:%d: %v", path, attributes[name].Range.Start.Line, err)
			}
		}
	}
	return nil
}

// local is worked out once, when first needed.
type local struct {
	expression hclsyntax.Expression
	started    bool

	value cty.Value
	// node takes its place wherever it is used, unless it is kept as a local of the Twine file.
	node           *tree.Node
	kept, variable bool
}

func (r *hclReader) readLocals(blocks hclsyntax.Blocks) {
	var names []string
	for _, block := range blocks {
		for _, attribute := range inOrder(block.Body.Attributes) {
			if block.Type == "locals" {
				r.locals[attribute.Name], names = &local{expression: attribute.Expr, value: cty.DynamicVal}, append(names, attribute.Name)
			}
		}
	}
	if len(names) > jobspec.MaxNames {
		r.err = invalid("%s has %d locals; the limit is %d", r.source.Name, len(names), jobspec.MaxNames)
		return
	}

	for _, name := range names {
		if l := r.local(name); l.kept {
			r.file.Locals.Set(name, draft.Value(r.spell(l.expression)))
		}
	}
}

// local returns nil for a name that is not defined. One that depends on itself has no value.
func (r *hclReader) local(name string) *local {
	l := r.locals[name]
	if l == nil || l.started {
		return l
	}

	l.started = true
	l.variable = r.usesVariables(l.expression)
	value, err := r.value(l.expression)
	kept := err == nil && r.isPortable(l.expression, value)
	if !kept {
		l.node = r.node(l.expression)
	}
	l.value, l.kept = value, kept
	return l
}

// member returns the NAME of "var.NAME" or "local.NAME".
func member(reference hcl.Traversal) string {
	if len(reference) > 1 {
		if step, is := reference[1].(hcl.TraverseAttr); is {
			return step.Name
		}
	}
	return ""
}
