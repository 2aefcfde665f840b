package jobspec

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/twine/twine/structs"
)

// blockReader reads one named block at the top of a file. A path names a field as structs.Error does.
type blockReader struct {
	*reader

	noun, name string
	// outline returns the block's fields, bound to a value that is thrown away.
	outline func() []field
	// places says where each path was written. The empty path is the block itself.
	places map[string]hcl.Range
	// unsure are the paths whose values are unknown, or were refused.
	unsure []string
}

func (r *reader) newBlockReader(block *hcl.Block, outline func() []field) *blockReader {
	return &blockReader{
		reader: r, noun: nounOf(block.Type), name: block.Labels[0], outline: outline,
		places: map[string]hcl.Range{"": block.LabelRanges[0]},
	}
}

// nounOf returns what messages call a kind of block.
func nounOf(kind string) string { return strings.ReplaceAll(kind, "_", " ") }

// readBody fills fields from the body of a block of the given kind. Their paths start with prefix.
func (b *blockReader) readBody(body hcl.Body, kind, prefix string, fields []field) {
	content := b.content(body, schemaOf(fields), func(name string, known []string) error {
		// What follows from a misspelt field is not a second fault.
		if meant := structs.Nearest(name, known); meant != "" {
			b.unsure = append(b.unsure, prefix+meant)
		}
		return b.unknownField(kind, name, known)
	})

	for _, f := range fields {
		if attribute := content.Attributes[f.name]; attribute != nil {
			b.readAttribute(attribute, prefix+f.name, f)
		}
	}

	for _, block := range content.Blocks {
		if b.stopped() {
			return
		}

		f := fields[slices.IndexFunc(fields, func(f field) bool { return f.name == block.Type })]
		path, inner := f.open(block.Labels)
		if first, twice := b.places[prefix+path]; twice && !f.repeated {
			b.fail(block.DefRange, "there is already a %s block at line %d", f.name, first.Start.Line)
			continue
		}

		b.places[prefix+path] = block.DefRange
		b.readBody(block.Body, block.Type, prefix+path+".", inner)
	}
}

func (b *blockReader) readAttribute(attribute *hcl.Attribute, path string, f field) {
	b.places[path] = attribute.NameRange
	if path == "require" {
		b.placeElements(attribute, path)
		if where := unquotedRule(attribute.Expr); where != nil {
			b.fail(*where, `%srequire: each expression goes in double quotes, such as ["labels.disk == 'ssd'"]`, b.subject())
			b.unsure = append(b.unsure, path)
			return
		}
	}

	switch value := b.evaluate(attribute.Expr); {
	case !value.IsKnown():
		b.unsure = append(b.unsure, path)
	case value.IsNull():
		// As everywhere in HCL, null leaves the field unset.
	default:
		if err := f.set(value); err != nil {
			b.refuse(attribute.NameRange, b.subject()+path+": ", err)
			b.unsure = append(b.unsure, path)
		}
	}
}

// unquotedRule finds an element of a list that reads a machine's facts as if they were the file's values.
func unquotedRule(expression hcl.Expression) *hcl.Range {
	list, native := expression.(*hclsyntax.TupleConsExpr)
	if !native {
		return nil
	}

	for _, element := range list.Exprs {
		if _, compares := element.(*hclsyntax.BinaryOpExpr); !compares {
			continue
		}
		for _, reference := range element.Variables() {
			if scope := reference.RootName(); scope != "var" && scope != "local" {
				return element.Range().Ptr()
			}
		}
	}
	return nil
}

func (b *blockReader) subject() string { return b.noun + " " + quote(b.name) + ": " }

// refuseAll reports the problems that do not follow from an unsure field.
func (b *blockReader) refuseAll(problems []*structs.Error) {
	for _, problem := range problems {
		if !slices.ContainsFunc(b.unsure, func(path string) bool { return follows(problem.Field, path) }) {
			b.refuse(b.placeOf(problem.Field), b.subject(), problem)
		}
	}
}

// follows reports whether a problem with one field may come from another being left unset.
func follows(problem, unset string) bool {
	if last := problem[strings.LastIndex(problem, ".")+1:]; strings.HasSuffix(unset, "image") {
		return slices.Contains([]string{"image", "command", "args", "user", "to", "container", "path", "secret_files", "registry_login"}, last)
	}
	return problem == unset || (problem == parent(unset) && strings.HasSuffix(problem, "]")) ||
		(problem == "update.min_healthy" && unset == "update.deadline") || (problem == "buffer" && unset == "quota") ||
		(strings.HasPrefix(unset, "checks[") && parent(problem) == parent(unset) && needsAnother(problem))
}

// needsAnother reports whether a field of a check is refused unless another is set.
func needsAnother(path string) bool {
	return slices.Contains([]string{".grpc_service", ".server_name", ".start_grace"}, strings.TrimPrefix(path, parent(path)))
}

// parent returns "checks[0]" for "checks[0].port", "checks" for that, and then "".
func parent(path string) string { return path[:max(0, strings.LastIndexAny(path, ".["))] }

// placeOf returns where path was written, or else the nearest thing that holds it.
func (b *blockReader) placeOf(path string) hcl.Range {
	for ; ; path = parent(path) {
		if where, found := b.places[path]; found {
			return where
		}
		if where, found := b.places[path+"[0]"]; found {
			return where
		}
	}
}
