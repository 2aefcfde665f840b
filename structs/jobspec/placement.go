package jobspec

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/twine/twine/structs"
)

func spreadFields(spread *structs.Spread) []field {
	return []field{
		attribute("by", &spread.By, nonZero(word[structs.Level])),
		attribute("max_per", &spread.MaxPer, nonZero(wholeNumber)),
	}
}

func affinityFields(affinity *structs.Affinity, job string) []field {
	affinity.Job = job
	return []field{
		attribute("by", &affinity.By, nonZero(word[structs.Level])),
		attribute("required", &affinity.Required, boolean),
		attribute("weight", &affinity.Weight, nonZero(wholeNumber)),
	}
}

// The stand-ins of these let what is known be checked.
var (
	requirements = listOf(`["labels.disk == 'ssd'"]`, unknownAs(cty.True, text))
	preferences  = mapOf(`{ "type == 'gen5'" = 50 }`, unknownAs(cty.Zero, wholeNumber))
)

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
