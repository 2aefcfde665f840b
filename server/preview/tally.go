package preview

import (
	"cmp"
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// tally has, by job, the indexes of the tasks that were given some kind of operation.
type tally map[structs.JobID]map[int]bool

func (t tally) count(plan *shard.Plan, counts func(shard.Queuing) bool) {
	for _, steps := range plan.Jobs {
		for _, queuing := range steps.Queue {
			if !counts(queuing) {
				continue
			}
			if t[steps.Job] == nil {
				t[steps.Job] = map[int]bool{}
			}
			t[steps.Job][queuing.Target.Index] = true
		}
	}
}

func (t tally) list() (jobs []structs.JobTasks) {
	for id, indexes := range t {
		jobs = append(jobs, structs.JobTasks{JobID: id, Tasks: len(indexes)})
	}
	slices.SortFunc(jobs, func(a, b structs.JobTasks) int { return cmp.Compare(a.String(), b.String()) })
	return jobs
}
