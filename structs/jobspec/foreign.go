package jobspec

import (
	"io"
	"maps"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/twine/twine/structs"
)

// Foreign reads HCL that was written for another program, within the limits of a job file.
type Foreign struct {
	reader *reader
	extra  map[string]function.Function
}

// NewForeign returns a reader whose file() starts from directory. No extra function may give far more than it is given.
func NewForeign(directory string, extra map[string]function.Function) *Foreign {
	f := &Foreign{reader: newReader(directory), extra: extra}
	maps.Copy(f.reader.functions, extra)
	return f
}

// IsOwn reports whether a job file may call the function.
func (f *Foreign) IsOwn(name string) bool {
	_, known := f.reader.functions[name]
	_, extra := f.extra[name]
	return known && !extra
}

// Parse returns the body of a text in HCL or its JSON syntax.
func (f *Foreign) Parse(name, text string) (hcl.Body, error) {
	f.reader.report = report{}
	body := f.reader.parse(name, text)
	return body, f.reader.err()
}

// Evaluate returns the value of the expression that source spells. All calls share one allowance,
// and an error past it has the code structs.CodeTooLarge.
func (f *Foreign) Evaluate(source string, names map[string]cty.Value) (cty.Value, error) {
	r := f.reader
	r.report = report{}

	expression, parsed := r.parseExpression("", source+"\n").(hclsyntax.Expression)
	if !parsed {
		return cty.DynamicVal, r.err()
	}

	var nodes []hclsyntax.Node
	r.accept(hclsyntax.VisitAll(expression, func(node hclsyntax.Node) hcl.Diagnostics {
		nodes = append(nodes, node)
		return nil
	}))
	for _, node := range nodes {
		r.meter.attach(node)
	}

	value, diagnostics := metered{Expression: expression, meter: &r.meter}.Value(&hcl.EvalContext{Functions: r.functions, Variables: names})
	if r.meter.fault != "" {
		r.tooLarge(hcl.Range{}, "%s", r.meter.fault)
	}
	if r.accept(diagnostics); r.failed() {
		return cty.DynamicVal, r.err()
	}
	return value, nil
}

// ReadInput is ReadText that takes the path "-" for stdin. It also returns the name by which errors call the input.
func ReadInput(path string, stdin io.Reader, limit structs.Bytes) (name, text string, err error) {
	if path == "-" && stdin != nil {
		const name = "<stdin>"
		text, err = decodeText(name, stdin, limit)
		return name, text, err
	}

	text, err = ReadText(path, limit)
	return path, text, err
}
