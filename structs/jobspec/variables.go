package jobspec

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/twine/twine/structs"
)

// maxTypeBytes bounds a variable's type, which in JSON is parsed out of reach of MaxDepth.
const maxTypeBytes = 1024

var variableSchema = &hcl.BodySchema{Attributes: []hcl.AttributeSchema{
	{Name: "default"}, {Name: "type"}, {Name: "description"},
}}

type variable struct {
	name        string
	where       hcl.Range
	description string
	// kind is cty.DynamicPseudoType when any value will do.
	kind  cty.Type
	value cty.Value
	set   bool
}

// readVariables gives each declared variable its value from the options, or its default.
func (r *reader) readVariables(blocks hcl.Blocks, options Options) {
	if len(blocks) > MaxNames {
		r.giveUp(blocks[0].DefRange, "the file has %d variables; the limit is %d", len(blocks), MaxNames)
		return
	}

	declared := map[string]*variable{}
	for _, block := range blocks {
		if first, twice := declared[block.Labels[0]]; twice {
			r.fail(block.DefRange, "variable %s is already declared at line %d",
				quote(first.name), first.where.Start.Line)
			continue
		}
		declared[block.Labels[0]] = r.declare(block)
	}

	sourcesRead := true
	for _, path := range options.VarFiles {
		sourcesRead = r.assignFromFile(declared, path) && sourcesRead
	}
	for _, pair := range options.Vars {
		r.assignFromFlag(declared, pair)
	}

	r.variables = map[string]cty.Value{}
	for _, block := range blocks {
		v := declared[block.Labels[0]]
		r.variables[v.name] = v.value

		switch {
		case v.set || !sourcesRead:
		case options.AllowUnset:
			r.incomplete = true
			r.warn(v.where, "variable %s has no value, so what depends on it was not checked", quote(v.name))
		default:
			r.fail(v.where, "variable %s%s has no value; give it one with -var %s=VALUE or -var-file",
				quote(v.name), v.description, v.name)
		}
	}
}

func (r *reader) declare(block *hcl.Block) *variable {
	v := &variable{name: block.Labels[0], where: block.DefRange, kind: cty.DynamicPseudoType, value: cty.DynamicVal}
	if !hclsyntax.ValidIdentifier(v.name) {
		r.fail(v.where, `variable name %s must be letters, digits, "_" and "-", and start with a letter`,
			quote(v.name))
	}
	attributes := r.content(block.Body, variableSchema, structs.UnknownField).Attributes

	if attribute := attributes["description"]; attribute != nil {
		if value := r.evaluate(attribute.Expr); value.IsKnown() && !value.IsNull() {
			description, err := text(value)
			if err != nil {
				r.refuse(attribute.NameRange, "description: ", err)
			}
			v.description = " (" + description + ")"
		}
	}

	if attribute := attributes["type"]; attribute != nil {
		if where := attribute.Expr.Range(); where.End.Byte-where.Start.Byte > maxTypeBytes {
			r.tooLarge(where, "a variable's type can have at most %d bytes", maxTypeBytes)
		} else if kind, diagnostics := typeexpr.TypeConstraint(attribute.Expr); r.accept(diagnostics) {
			v.kind = kind
		}
	}

	if attribute := attributes["default"]; attribute != nil {
		r.assign(v, r.evaluateFor(v, attribute.Expr), attribute.NameRange)
	}
	return v
}

func (r *reader) assign(v *variable, value cty.Value, where hcl.Range) {
	v.set, v.value = true, cty.DynamicVal

	converted, err := convert.Convert(value, v.kind)
	switch {
	case err != nil:
		r.fail(where, "variable %s is of type %s: %v", quote(v.name), typeexpr.TypeString(v.kind), err)
	case r.stopped():
	case !r.meter.weigh(converted, 0):
		r.tooLarge(where, "variable %s: %s", quote(v.name), r.meter.fault)
	default:
		v.value = converted
	}
}

// assignFromFile reports whether the file could be read. One file may serve many
// job files, so a name that this one does not declare is only a warning.
func (r *reader) assignFromFile(declared map[string]*variable, path string) bool {
	body := r.parsePath(path)
	if body == nil {
		return false
	}

	attributes := r.attributes(body)
	if len(attributes) == 0 {
		r.warn(hcl.Range{Filename: path}, "the file sets no variable")
	}

	for _, attribute := range attributes {
		if v := declared[attribute.Name]; v != nil {
			r.assign(v, r.evaluateFor(v, attribute.Expr), attribute.NameRange)
		} else if !r.warnings.full {
			r.warn(attribute.NameRange, "%v", undeclared("variable", attribute.Name, declared))
		}
	}
	return true
}

func (r *reader) assignFromFlag(declared map[string]*variable, pair string) {
	name, given, found := strings.Cut(pair, "=")
	v := declared[name]
	where := hcl.Range{Filename: "-var " + name}

	switch {
	case !found:
		r.fail(hcl.Range{}, "-var takes NAME=VALUE, and one has no \"=\"")
	case v == nil:
		r.refuse(where, "", undeclared("variable", name, declared))
	default:
		r.assign(v, r.flagValue(v, where.Filename, given), where)
	}
}

// flagValue reads the text of a -var as the kind of value that v has.
func (r *reader) flagValue(v *variable, source, given string) cty.Value {
	kind := v.kind
	if kind == cty.DynamicPseudoType {
		kind = v.value.Type()
	}

	if kind != cty.DynamicPseudoType && !kind.IsPrimitiveType() {
		if expression := r.parseExpression(source, given); expression != nil {
			return r.evaluateFor(v, expression)
		}
		return cty.DynamicVal
	}

	// Beside a default of 1.9, the text "1.10" must not become the number 1.1.
	value := cty.StringVal(given)
	if converted, err := convert.Convert(value, kind); err == nil && !isHugeNumber(given) {
		if back, _ := text(converted); back == given {
			return converted
		}
	}
	return value
}

// parsePath returns the body of the file at path, or nil after reporting why it has none.
func (r *reader) parsePath(path string) hcl.Body {
	content, err := ReadText(path, MaxFileBytes)
	if err != nil {
		r.refuse(hcl.Range{}, "", err)
		return nil
	}
	return r.parse(path, content)
}
