// Package expression compiles and evaluates the expressions of placement rules and
// policies. It owns their language and its limits, and knows nothing of how a result is used.
//
// The language is that of expr-lang without loops, ranges, variables or computed
// patterns. So each part of an expression runs at most once, and the limits on its
// size also bound what an evaluation costs.
package expression

import (
	"errors"
	"math"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/twine/twine/structs"
)

// The limits on one expression.
const (
	MaxBytes = 2048
	// MaxTerms bounds its names, values and operators.
	MaxTerms = 256
	// MaxPatternSteps bounds the compiled size of its regular expressions together.
	MaxPatternSteps = 1000
)

// maxResults bounds the results that one Program remembers.
const maxResults = 1 << 12

// Program is a compiled expression. It remembers its result for each distinct value
// of what it reads, so it is not safe for concurrent use.
type Program struct {
	source   string
	compiled *vm.Program
	reads    []*variable
	// labels are those that it reads by name, unless it reads allLabels.
	labels    []string
	allLabels bool

	results map[string]any
	key     []byte
}

// Condition compiles an expression about a machine that is true or false.
func Condition(source string) (*Program, error) {
	return compile(source, machineVariables, expr.AsBool(), "it must be true or false, so compare it with something")
}

// Cost compiles an expression that gives a number, and also sees what a placement would leave free.
func Cost(source string) (*Program, error) {
	return compile(source, costVariables, expr.AsFloat64(),
		"it must give a number, and the lowest wins; for a condition, write CONDITION ? 0 : 1")
}

func compile(source string, variables []*variable, result expr.Option, wrongResult string) (*Program, error) {
	switch {
	case strings.TrimSpace(source) == "":
		return nil, structs.Errorf(structs.CodeInvalid, "the expression is empty")
	case len(source) > MaxBytes:
		return nil, structs.Errorf(structs.CodeTooLarge, "the expression has %d bytes; the limit is %d", len(source), MaxBytes)
	}

	tree, err := parser.Parse(source)
	if err != nil {
		return nil, refusal(source, err, syntaxHint(source))
	}
	p := &Program{source: source, results: map[string]any{}}
	hint, err := p.inspect(tree.Node, variables)
	if err != nil {
		return nil, err
	}

	options := []expr.Option{expr.Env(p.environment(&Input{Facts: &structs.Facts{}})), expr.DisableAllBuiltins()}
	for _, name := range functions {
		options = append(options, expr.EnableBuiltin(name))
	}
	if p.compiled, err = expr.Compile(source, append(options, result)...); err == nil {
		return p, nil
	}

	if _, err := expr.Compile(source, options...); err != nil {
		return nil, refusal(source, err, hint)
	}
	return nil, refusal(source, errors.New(wrongResult), "")
}

// refusal words an error as one line, which counts characters from 1.
func refusal(source string, err error, hint string) error {
	var located *file.Error
	if errors.As(err, &located) {
		return structs.Errorf(structs.CodeInvalid, "at character %d of %.120q: %s%s", located.From+1, source, located.Message, hint)
	}
	return structs.Errorf(structs.CodeInvalid, "in %.120q: %v%s", source, err, hint)
}

// String returns the expression as it was written.
func (p *Program) String() string { return p.source }

// Holds reports whether a Condition is true. One that cannot be worked out, as when
// int() meets a label that is no number, is not.
func (p *Program) Holds(input *Input) bool {
	holds, _ := p.evaluate(input).(bool)
	return holds
}

// Millionths returns the value of a Cost, within ±1e12. One that cannot be worked out is the highest.
func (p *Program) Millionths(input *Input) int64 {
	const most = 1e12
	value, ok := p.evaluate(input).(float64)
	if !ok || math.IsNaN(value) {
		value = most
	}
	return int64(math.Round(1e6 * max(-most, min(most, value))))
}

func (p *Program) evaluate(input *Input) any {
	p.key = p.appendKey(p.key[:0], input)
	if result, known := p.results[string(p.key)]; known {
		return result
	}

	result, err := expr.Run(p.compiled, p.environment(input))
	if err != nil {
		result = nil
	}
	if len(p.results) == maxResults {
		clear(p.results)
	}
	p.results[string(p.key)] = result
	return result
}
