package structs

import (
	"fmt"
	"slices"
	"strings"
)

// maxAfter bounds the jobs that one waits for.
const maxAfter = 32

func (j *Job) validateAfter(p *problems) {
	if len(j.After) > 0 && j.Scope == ScopeFleet {
		p.invalid("after", "does not apply to a fleet job")
	} else if p.fits("after", len(j.After), maxAfter, "entries") {
		for i, name := range j.After {
			field := fmt.Sprintf("after[%d]", i)
			if strings.Contains(name, "/") {
				p.invalid(field, "is %s; give the bare name of a job of the same entitlement", quote(name))
			} else {
				p.add(field, ValidateName("job", name))
			}
		}
	}
}

// maxShownInCycle bounds the names in a message.
const maxShownInCycle = 10

// beyondScope stands in a cycle for the jobs that its reader may not see.
const beyondScope = "(another entitlement)"

func cycle(starts []JobID, scope Scope, next func(JobID) []JobID) string {
	var way []JobID
	onWay, cleared := map[JobID]bool{}, map[JobID]bool{}

	var visit func(JobID) bool
	visit = func(id JobID) bool {
		if cleared[id] {
			return false
		}
		if way = append(way, id); onWay[id] {
			return true
		}

		onWay[id] = true
		if slices.ContainsFunc(next(id), visit) {
			return true
		}
		way, cleared[id] = way[:len(way)-1], true
		return false
	}
	if !slices.ContainsFunc(starts, visit) {
		return ""
	}

	var names []string
	for _, id := range way[slices.Index(way, way[len(way)-1]):] {
		if scope.Covers(id.Entitlement) {
			names = append(names, id.String())
		} else if len(names) == 0 || names[len(names)-1] != beyondScope {
			names = append(names, beyondScope)
		}
	}
	if last := len(names) - 1; last > maxShownInCycle {
		names = append(names[:maxShownInCycle], "...", names[last])
	}
	return strings.Join(names, " -> ")
}

// CheckAfter refuses jobs that would wait for each other. Stored returns any other job, or nil.
func CheckAfter(jobs []Job, stored func(JobID) *Job) error {
	found := Cycle(jobs, stored, nil, func(job *Job) (ids []JobID) {
		for _, name := range job.After {
			ids = append(ids, JobID{Entitlement: job.Entitlement, Name: name})
		}
		return ids
	})
	if found == "" {
		return nil
	}
	return &Error{Code: CodeInvalid, Field: "after", Message: "the jobs would wait for each other for ever, by their after: " + found}
}

// Cycle returns a way by next from a job back to itself, as "a -> b -> a", once the jobs have joined the stored ones. With none it is "".
// It names only the jobs in the scope.
func Cycle(jobs []Job, stored func(JobID) *Job, scope Scope, next func(*Job) []JobID) string {
	var starts []JobID
	given := map[JobID][]JobID{}
	for i := range jobs {
		id := jobs[i].ID()
		if given[id] = next(&jobs[i]); len(given[id]) > 0 {
			starts = append(starts, id)
		}
	}

	return cycle(starts, scope, func(id JobID) []JobID {
		if ids, found := given[id]; found {
			return ids
		}
		if job := stored(id); job != nil {
			return next(job)
		}
		return nil
	})
}
