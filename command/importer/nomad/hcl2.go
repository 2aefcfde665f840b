package nomad

import (
	"cmp"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/twine/twine/command/importer/draft"
	"github.com/twine/twine/command/importer/tree"
	"github.com/twine/twine/structs/jobspec"
)

// hclReader turns a file in HCL2 into a tree. An expression that a Twine job can hold stays one, and any other is worked out.
type hclReader struct {
	source  Source
	foreign *jobspec.Foreign
	file    *draft.File

	variables map[string]cty.Value
	locals    map[string]*local
	// iterators are those of the dynamic blocks that are being expanded.
	iterators map[string]cty.Value
	// err is the first fault that ends the reading.
	err error
}

func readHCL2(body *hclsyntax.Body, source Source, foreign *jobspec.Foreign, file *draft.File) (*tree.Node, error) {
	r := &hclReader{
		source: source, foreign: foreign, file: file,
		variables: map[string]cty.Value{}, locals: map[string]*local{}, iterators: map[string]cty.Value{},
	}
	r.readVariables(body.Blocks)
	r.readLocals(body.Blocks)

	body.Blocks = slices.DeleteFunc(body.Blocks, func(block *hclsyntax.Block) bool {
		return slices.Contains([]string{"variable", "variables", "locals"}, block.Type)
	})
	root := r.body(body)
	return root, r.err
}

// afford reports whether the reading may go on, once so many more bytes are made.
func (r *hclReader) afford(bytes int) bool {
	if !r.file.Afford(bytes) && r.err == nil {
		r.err = invalid("%s: its variables and expressions make too much data", r.source.Name)
	}
	return r.err == nil
}

func inOrder(attributes hclsyntax.Attributes) []*hclsyntax.Attribute {
	return slices.SortedFunc(maps.Values(attributes), func(a, b *hclsyntax.Attribute) int {
		return cmp.Compare(a.SrcRange.Start.Byte, b.SrcRange.Start.Byte)
	})
}

func (r *hclReader) body(body *hclsyntax.Body) *tree.Node {
	n := &tree.Node{Line: body.SrcRange.Start.Line, Shape: tree.Block}
	for _, attribute := range inOrder(body.Attributes) {
		adopt(n, keyed(attribute.Name, r.node(attribute.Expr)))
	}

	for _, block := range body.Blocks {
		switch {
		case !r.afford(nodeBytes):
		case block.Type == "dynamic" && len(block.Labels) == 1:
			n.Children = append(n.Children, r.expand(block)...)
		default:
			child := keyed(block.Type, r.body(block.Body))
			if len(block.Labels) > 0 {
				child.Label = block.Labels[0]
			}
			adopt(n, child)
		}
	}
	return n
}

func keyed(key string, n *tree.Node) *tree.Node {
	if n != nil {
		n.Key = key
	}
	return n
}

// expand returns the blocks that a dynamic one stands for.
func (r *hclReader) expand(block *hclsyntax.Block) (blocks []*tree.Node) {
	kind, line, attributes := block.Labels[0], block.TypeRange.Start.Line, block.Body.Attributes
	collection := cty.DynamicVal
	if each := attributes["for_each"]; each != nil {
		collection, _ = r.value(each.Expr)
	}
	if !collection.IsWhollyKnown() || collection.IsNull() || !collection.CanIterateElements() || len(block.Body.Blocks) != 1 {
		r.file.Note(line, "the dynamic %s blocks are left out, since their for_each has no value: import again with -var", kind)
		return nil
	}
	if r.usesVariables(attributes["for_each"].Expr) {
		r.file.Note(line, "the dynamic %s blocks are written out as the variables have them now: for others, import again with -var", kind)
	}

	name := kind
	if iterator := attributes["iterator"]; iterator != nil {
		name = hcl.ExprAsKeyword(iterator.Expr)
	}
	outer := maps.Clone(r.iterators)
	defer func() { r.iterators = outer }()

	for key, value := range collection.Elements() {
		if !r.afford(nodeBytes) {
			break
		}
		r.iterators[name] = cty.ObjectVal(map[string]cty.Value{"key": key, "value": value})

		child := keyed(kind, r.body(block.Body.Blocks[0].Body))
		if labels := attributes["labels"]; labels != nil {
			if list := r.node(labels.Expr); list != nil && len(list.Children) > 0 {
				child.Label = draft.Settle(list.Children[0].Value)
			}
		}
		blocks = append(blocks, child)
	}
	return blocks
}
