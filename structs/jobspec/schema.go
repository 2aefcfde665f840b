package jobspec

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// field is an attribute, which has set, or a kind of block, which has open.
type field struct {
	name string
	set  func(cty.Value) error

	// open makes room for one more block. It returns the block's path within its parent, and its fields.
	open     func(labels []string) (path string, fields []field)
	labels   []string
	repeated bool
}

func attribute[T any](name string, into *T, decode decoder[T]) field {
	return field{name: name, set: func(value cty.Value) error {
		decoded, err := decode(value)
		if err == nil {
			*into = decoded
		}
		return err
	}}
}

// block may be given once.
func block[T any](name string, into *T, fields func(*T) []field) field {
	return field{name: name, open: func([]string) (string, []field) { return name, fields(into) }}
}

// optionalBlock leaves its pointer nil unless the file has the block.
func optionalBlock[T any](name string, into **T, fields func(*T) []field) field {
	return field{name: name, open: func([]string) (string, []field) {
		*into = new(T)
		return name, fields(*into)
	}}
}

// blocks may be repeated. They fill the list that the job's JSON calls list.
func blocks[T any](name, list string, into *[]T, fields func(*T) []field) field {
	unnamed := namedBlocks(name, list, into, func(item *T, _ string) []field { return fields(item) })
	unnamed.labels = nil
	return unnamed
}

// namedBlocks are blocks that each have a name.
func namedBlocks[T any](name, list string, into *[]T, fields func(item *T, name string) []field) field {
	open := func(labels []string) (string, []field) {
		label := ""
		if len(labels) > 0 {
			label = labels[0]
		}

		var item T
		index := len(*into)
		*into = append(*into, item)
		return fmt.Sprintf("%s[%d]", list, index), fields(&(*into)[index], label)
	}
	return field{name: name, open: open, labels: []string{"name"}, repeated: true}
}

func schemaOf(fields []field) *hcl.BodySchema {
	schema := &hcl.BodySchema{}
	for _, f := range fields {
		if f.set != nil {
			schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: f.name})
		} else {
			schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: f.name, LabelNames: f.labels})
		}
	}
	return schema
}

// content returns what body holds of schema. It refuses all else, in the words of unknown.
func (r *reader) content(
	body hcl.Body, schema *hcl.BodySchema, unknown func(name string, known []string) error,
) *hcl.BodyContent {
	content, rest, diagnostics := body.PartialContent(schema)
	r.accept(diagnostics)

	var attributes, kinds []string
	for _, known := range schema.Attributes {
		attributes = append(attributes, known.Name)
	}
	for _, known := range schema.Blocks {
		kinds = append(kinds, known.Type)
	}

	refuse := func(name string, where hcl.Range) {
		switch {
		case r.errors.full:
		case slices.Contains(attributes, name):
			r.fail(where, "%s is not a block; write %s = VALUE", name, name)
		case slices.Contains(kinds, name):
			r.fail(where, `%s is a block, which is written with no "="`, name)
		default:
			r.refuse(where, "", unknown(name, slices.Concat(attributes, kinds)))
		}
	}

	// In JSON a block looks like any other value, so all that is left are attributes.
	if tree, ok := rest.(*hclsyntax.Body); ok {
		for _, stray := range tree.Blocks {
			if !slices.Contains(kinds, stray.Type) {
				refuse(stray.Type, stray.TypeRange)
			}
		}
		rest = &hclsyntax.Body{Attributes: tree.Attributes}
	}
	for _, stray := range r.attributes(rest) {
		if !slices.Contains(attributes, stray.Name) {
			refuse(stray.Name, stray.NameRange)
		}
	}
	return content
}
