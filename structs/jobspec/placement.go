package jobspec

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/twine/twine/structs"
)

func spreadFields(spread *structs.Spread) []field {
	return []field{
		attribute("by", &spread.By, nonZero(levelName)),
		attribute("max_per", &spread.MaxPer, nonZero(wholeNumber)),
	}
}

func affinityFields(affinity *structs.Affinity, job string) []field {
	affinity.Job = job
	return []field{
		attribute("by", &affinity.By, nonZero(levelName)),
		attribute("required", &affinity.Required, boolean),
		attribute("weight", &affinity.Weight, nonZero(wholeNumber)),
	}
}

var (
	levelName = parsed(func(name string) (structs.Level, error) { return structs.Level(name), nil })
	boolean   = parsed(func(plain string) (bool, error) {
		if plain != "true" && plain != "false" {
			return false, fmt.Errorf("%s is not true or false", quote(plain))
		}
		return strconv.ParseBool(plain)
	})
)

func requirements(value cty.Value) ([]string, error) {
	if !isList(value) {
		return nil, errors.New(`a list of expressions is needed, such as ["labels.disk == 'ssd'"]`)
	}

	var conditions []string
	for _, element := range value.Elements() {
		if !element.IsKnown() {
			element = cty.True // So that the others are checked.
		}

		condition, err := text(element)
		if err != nil {
			return nil, fmt.Errorf("element %d: %w", len(conditions), err)
		}
		conditions = append(conditions, condition)
	}
	return conditions, nil
}

func preferences(value cty.Value) (map[string]int, error) {
	if !isMap(value) {
		return nil, errors.New(`a map from expressions to weights is needed, such as { "type == 'gen5'" = 50 }`)
	}

	weights := map[string]int{}
	for condition, element := range value.Elements() {
		if !element.IsKnown() {
			element = cty.Zero // Its expression is still checked.
		}

		weight, err := wholeNumber(element)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", quote(condition.AsString()), err)
		}
		weights[condition.AsString()] = weight
	}
	return weights, nil
}

// placeElements notes where each element of a list was written, if it was written out.
func (b *blockReader) placeElements(attribute *hcl.Attribute, path string) {
	elements, _ := hcl.ExprList(attribute.Expr)
	for i, element := range elements[:min(len(elements), structs.MaxRules)] {
		b.places[fmt.Sprintf("%s[%d]", path, i)] = element.Range()
	}
}

// adviseOnLevels warns of a label that looks like a misspelt level, since any name is a valid label.
func (j *jobReader) adviseOnLevels() {
	var levels []string
	for _, known := range structs.Levels {
		levels = append(levels, string(known))
	}
	advise := func(list string, i int, by structs.Level) {
		if hint := structs.DidYouMean(string(by), levels); hint != "" && by != "" && by.Depth() < 0 {
			j.warn(j.placeOf(fmt.Sprintf("%s[%d].by", list, i)), "%s%s is taken as a label%s", j.subject(), quote(string(by)), hint)
		}
	}

	for i, spread := range j.job.Spread {
		advise("spread", i, spread.By)
	}
	for i, near := range j.job.Near {
		advise("near", i, near.By)
	}
	for i, apart := range j.job.Apart {
		advise("apart", i, apart.By)
	}
}
