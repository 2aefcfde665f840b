package jobspec

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// MaxNames bounds a file's variables, and its locals.
const MaxNames = 1000

// local is a named expression. It is evaluated once, when first needed.
type local struct {
	attribute      *hcl.Attribute
	value          cty.Value
	started, ready bool
}

func (r *reader) readLocals(blocks hcl.Blocks) {
	r.locals = map[string]*local{}

	var names []string
	for _, block := range blocks {
		for _, attribute := range r.attributes(block.Body) {
			if first, twice := r.locals[attribute.Name]; twice {
				r.fail(attribute.NameRange, "local %s is already defined at line %d",
					quote(attribute.Name), first.attribute.NameRange.Start.Line)
				continue
			}
			r.locals[attribute.Name] = &local{attribute: attribute}
			names = append(names, attribute.Name)
		}
	}

	if len(names) > MaxNames {
		r.giveUp(blocks[0].DefRange, "the file has %d locals; the limit is %d", len(names), MaxNames)
		return
	}
	for _, name := range names {
		r.locals[name].evaluate(r)
	}
}

func (r *reader) localValue(name string) (cty.Value, error) {
	found, declared := r.locals[name]
	switch {
	case !declared:
		return cty.NilVal, undeclared("local", name, r.locals)
	case found.started && !found.ready:
		return cty.NilVal, invalid("local %s depends on itself", quote(name))
	}

	found.evaluate(r)
	return found.value, nil
}

func (l *local) evaluate(r *reader) {
	if !l.started {
		l.started = true
		l.value = r.evaluate(l.attribute.Expr)
		l.ready = true
	}
}

// attributes returns the "NAME = VALUE" lines of a body that has no blocks, in their order.
func (r *reader) attributes(body hcl.Body) []*hcl.Attribute {
	attributes, diagnostics := body.JustAttributes()
	r.accept(diagnostics)

	return slices.SortedFunc(maps.Values(attributes), func(a, b *hcl.Attribute) int {
		return cmp.Compare(a.Range.Start.Byte, b.Range.Start.Byte)
	})
}
