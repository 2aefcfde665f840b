package expression

import (
	"fmt"
	"maps"
	"slices"

	"github.com/twine/twine/structs"
)

// ValidateJob is the job's own Validate, and then the first of its expressions' Problems.
func ValidateJob(job *structs.Job) error {
	if err := job.Validate(); err != nil {
		return err
	}
	if problems := Problems(&job.Placement); len(problems) > 0 {
		return problems[0]
	}
	return nil
}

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
