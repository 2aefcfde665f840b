package jobspec

import (
	"errors"
	"math"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Evaluation is paid for by the size of every value that it makes or passes on,
// in units of about one byte. That bounds its memory and its time alike.
const (
	baseAllowance    = 32 << 20
	allowancePerByte = 32
	costOfValue      = 64

	// HCL's numbers have no range, and writing 1e999999999 out takes hours.
	maxNumberLength = 64
	maxNumberBits   = 128

	numberOutOfRange = "a number is out of range, or was divided by zero"
	tooCostly        = "the file's expressions make too much data; use fewer or smaller loops, locals and files"
)

// meter holds what evaluation may still spend. Once it has a fault, every
// expression is unknown at no cost, so the loops under way end at once.
type meter struct {
	left int64
	// fault says why evaluation was given up.
	fault string
}

// allowFor lets a large file cost more than a small one.
func (m *meter) allowFor(sourceBytes int) { m.left += allowancePerByte * int64(sourceBytes) }

// spend reports whether cost could be paid.
func (m *meter) spend(cost int64) bool {
	if m.left -= cost; m.left < 0 && m.fault == "" {
		m.fault = tooCostly
	}
	return m.fault == ""
}

// weigh pays for a value and all that is in it.
func (m *meter) weigh(value cty.Value, depth int) bool {
	if depth > MaxDepth {
		m.fault = "a value is nested too deeply"
	}

	switch kind := value.Type(); {
	case !m.spend(costOfValue):
	case !value.IsKnown() || value.IsNull():
		m.weighType(kind)
	case kind == cty.String:
		m.spend(int64(len(value.AsString())))
	case kind == cty.Number:
		number := value.AsBigFloat()
		if exponent := number.MantExp(nil); number.IsInf() || max(exponent, -exponent) > maxNumberBits {
			m.fault = numberOutOfRange
		}
		m.spend(16 * costOfValue) // Turning one into text is slow.
	case value.CanIterateElements():
		m.weighElements(value, depth)
	}
	return m.fault == ""
}

func (m *meter) weighElements(collection cty.Value, depth int) {
	length := int64(collection.LengthInt())
	if length == 0 {
		m.weighType(collection.Type())
	}

	// To find one type for the elements, cty compares each with all the others.
	m.spend(length * length / 2)
	for elements := collection.ElementIterator(); m.fault == "" && elements.Next(); {
		key, element := elements.Element()
		if key.Type() == cty.String && key.IsKnown() && !key.IsNull() {
			m.spend(int64(len(key.AsString())))
		}
		m.weigh(element, depth+1)
	}
}

// weighType pays for the type of a value with no content, which can grow by itself.
func (m *meter) weighType(kind cty.Type) {
	switch {
	case !m.spend(costOfValue):
	case kind.IsCollectionType():
		m.weighType(kind.ElementType())
	case kind.IsTupleType():
		for _, element := range kind.TupleElementTypes() {
			m.weighType(element)
		}
	case kind.IsObjectType():
		for _, attribute := range kind.AttributeTypes() {
			m.weighType(attribute)
		}
	}
}

// checkNumeric faults on a string that is about to become a number out of range.
func (m *meter) checkNumeric(value cty.Value) {
	if value.Type() == cty.String && value.IsKnown() && !value.IsNull() && isHugeNumber(value.AsString()) {
		m.fault = numberOutOfRange
	}
}

// isHugeNumber reports whether text is a number too long, large or small to work with.
func isHugeNumber(text string) bool {
	if _, err := strconv.ParseFloat(text, 64); errors.Is(err, strconv.ErrSyntax) {
		return false
	}
	if len(text) > maxNumberLength {
		return true
	}

	value, err := cty.ParseNumberVal(text)
	return err != nil || value.AsBigFloat().IsInf() ||
		math.Abs(float64(value.AsBigFloat().MantExp(nil))) > maxNumberBits
}

// metered is an expression that pays for its value.
type metered struct {
	hclsyntax.Expression
	meter *meter
	// numeric says that a string will be converted to a number.
	numeric bool
}

func (e metered) Value(context *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if e.meter.fault != "" {
		return cty.DynamicVal, nil
	}

	value, diagnostics := e.Expression.Value(context)
	if e.numeric {
		e.meter.checkNumeric(value)
	}
	if !e.meter.spend(int64(len(diagnostics))*4*costOfValue) || !e.meter.weigh(value, 0) {
		return cty.DynamicVal, nil
	}
	return value, diagnostics
}

// attach makes the children of node pay for their values.
func (m *meter) attach(node hclsyntax.Node) {
	wrap := func(numeric bool, children ...*hclsyntax.Expression) {
		for _, child := range children {
			if *child != nil {
				*child = metered{Expression: *child, meter: m, numeric: numeric}
			}
		}
	}
	wrapAll := func(numeric bool, children []hclsyntax.Expression) {
		for i := range children {
			wrap(numeric, &children[i])
		}
	}

	switch node := node.(type) {
	case *hclsyntax.TemplateExpr:
		wrapAll(false, node.Parts)
	case *hclsyntax.TupleConsExpr:
		wrapAll(false, node.Exprs)
	case *hclsyntax.FunctionCallExpr:
		wrapAll(numericFunctions[node.Name], node.Args)
	case *hclsyntax.ObjectConsExpr:
		for i := range node.Items {
			wrap(false, &node.Items[i].KeyExpr, &node.Items[i].ValueExpr)
		}
	case *hclsyntax.ForExpr:
		wrap(false, &node.CollExpr, &node.KeyExpr, &node.ValExpr, &node.CondExpr)
	case *hclsyntax.SplatExpr:
		wrap(false, &node.Source, &node.Each)
	case *hclsyntax.IndexExpr:
		wrap(false, &node.Key)
	case *hclsyntax.ConditionalExpr:
		wrap(false, &node.Condition, &node.TrueResult, &node.FalseResult)
	case *hclsyntax.BinaryOpExpr:
		wrap(node.Op != hclsyntax.OpEqual && node.Op != hclsyntax.OpNotEqual, &node.LHS, &node.RHS)
	case *hclsyntax.UnaryOpExpr:
		wrap(true, &node.Val)
	}
}
