package expression

import (
	"fmt"
	"maps"
	"slices"

	"github.com/twine/twine/structs"
)

// Problems lists what is wrong with the expressions of a job. It reads no more of them than a job may have.
func Problems(placement *structs.Placement) []*structs.Error {
	var problems []*structs.Error
	check := func(field, source string) {
		if _, err := Condition(source); err != nil {
			problems = append(problems, &structs.Error{Code: structs.CodeOf(err), Field: field, Message: field + ": " + err.Error()})
		}
	}

	for i, source := range placement.Require[:min(len(placement.Require), structs.MaxRules)] {
		check(fmt.Sprintf("require[%d]", i), source)
	}
	for _, source := range slices.Sorted(maps.Keys(placement.Prefer))[:min(len(placement.Prefer), structs.MaxRules)] {
		check("prefer", source)
	}
	return problems
}
