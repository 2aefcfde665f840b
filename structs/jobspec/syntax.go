package jobspec

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
)

// parse returns the body of a file, or nil after reporting why it has none.
func (r *reader) parse(name, text string) hcl.Body {
	r.sources[name] = text
	source := []byte(text)
	r.meter.allowFor(len(source))

	var file *hcl.File
	var diagnostics hcl.Diagnostics
	// No file in HCL's own syntax starts with a brace, so JSON is known on standard input too.
	switch isJSON := filepath.Ext(name) == ".json" || strings.HasPrefix(strings.TrimSpace(text), "{"); {
	case isJSON && r.checkJSONShape(name, source):
		file, diagnostics = json.Parse(source, name)
		// After any fault, the parser also complains of line 1 that the root is no object.
		diagnostics = diagnostics[:min(len(diagnostics), 1)]
	case !isJSON && r.checkShape(hclsyntax.LexConfig, source, name, hcl.InitialPos):
		file, diagnostics = hclsyntax.ParseConfig(source, name, hcl.InitialPos)
	default:
		return nil
	}

	if diagnostics.HasErrors() {
		first := earliest(diagnostics)
		first.Detail += unseenCause(text[min(startOf(first).Byte, len(text)):])
		r.accept(hcl.Diagnostics{first})
		return nil
	}
	return file.Body
}

// unseenCause names what an editor does not show of the syntax error that rest starts with.
func unseenCause(rest string) string {
	switch character, _ := utf8.DecodeRuneInString(rest); {
	case strings.HasPrefix(rest, "<<"):
		return " Nothing may follow <<NAME on its line, not even a space."
	case rest != "" && character != '\n' && (character < ' ' || character > '~'):
		return fmt.Sprintf(" The character here is %#U.", character)
	}
	return ""
}

// earliest returns the first syntax error of a text. After it, a parser only guesses.
func earliest(diagnostics hcl.Diagnostics) *hcl.Diagnostic {
	return slices.MinFunc(diagnostics, func(a, b *hcl.Diagnostic) int { return startOf(a).Line - startOf(b).Line })
}

func startOf(diagnostic *hcl.Diagnostic) hcl.Pos {
	return cmp.Or(diagnostic.Subject, &hcl.Range{}).Start
}

func (r *reader) acceptSyntax(diagnostics hcl.Diagnostics) bool {
	return !diagnostics.HasErrors() || r.accept(hcl.Diagnostics{earliest(diagnostics)})
}

// parseExpression reads text that stands alone, or returns nil after reporting why not.
func (r *reader) parseExpression(name, text string) hcl.Expression {
	r.sources[name] = text
	if !r.checkShape(hclsyntax.LexExpression, []byte("("+text+")"), name, hcl.InitialPos) {
		return nil
	}

	expression, diagnostics := hclsyntax.ParseExpression([]byte(text), name, hcl.InitialPos)
	if !r.acceptSyntax(diagnostics) {
		return nil
	}
	return expression
}

// native returns an expression as a tree of HCL's own syntax. The JSON syntax
// would parse and evaluate its strings out of reach of the limits.
func (r *reader) native(expression hcl.Expression) hclsyntax.Expression {
	if tree, ok := expression.(hclsyntax.Expression); ok {
		return tree
	}
	where := expression.Range()

	if elements, diagnostics := hcl.ExprList(expression); !diagnostics.HasErrors() {
		tuple := &hclsyntax.TupleConsExpr{SrcRange: where, OpenRange: where}
		for _, element := range elements {
			tuple.Exprs = append(tuple.Exprs, r.native(element))
		}
		return tuple
	}

	if pairs, diagnostics := hcl.ExprMap(expression); !diagnostics.HasErrors() {
		object := &hclsyntax.ObjectConsExpr{SrcRange: where, OpenRange: where}
		for _, pair := range pairs {
			item := hclsyntax.ObjectConsItem{KeyExpr: r.native(pair.Key), ValueExpr: r.native(pair.Value)}
			object.Items = append(object.Items, item)
		}
		return object
	}

	value, _ := expression.Value(nil) // With no context, what is left is a literal.
	if value.Type() == cty.String && strings.Contains(value.AsString(), "{") {
		return r.parseTemplate(value.AsString(), where)
	}
	return &hclsyntax.LiteralValueExpr{Val: value, SrcRange: where}
}

func (r *reader) parseTemplate(text string, where hcl.Range) hclsyntax.Expression {
	start := hcl.Pos{Line: where.Start.Line, Column: where.Start.Column + 1, Byte: where.Start.Byte + 1}
	if r.checkShape(hclsyntax.LexTemplate, []byte(text), where.Filename, start) {
		template, diagnostics := hclsyntax.ParseTemplate([]byte(text), where.Filename, start)
		if r.acceptSyntax(diagnostics) {
			return template
		}
	}
	return &hclsyntax.LiteralValueExpr{Val: cty.DynamicVal, SrcRange: where}
}
