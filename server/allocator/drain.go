package allocator

import (
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// Elsewhere calls plan to keep room for the replacements of tasks that are to leave their machines, and returns
// where. It keeps no quota for them: each has that of its task, which counts as free meanwhile. Nor do they
// count as the job's machines, since no other job may be placed near a task that has not moved yet.
func (a *Allocator) Elsewhere(job *shard.Job, indexes []int, plan func()) (machines []string) {
	before, placed := a.ledger.Copy(), a.MachinesOf(job)
	for _, index := range indexes {
		a.ledger.Count(a.member(job), job, job.Task(index), -1)
	}

	plan()
	machines = a.planned[idOf(job)][len(placed):]
	a.ledger, a.planned[idOf(job)] = before, placed
	return machines
}

// SurveyInstead is Survey for the replacement of a task that is placed, whose quota and place in the spread count as free.
func SurveyInstead(pool *root.State, member *shard.Entitlement, job *shard.Job, version *shard.Version, task *shard.Task) structs.Survey {
	barrier, request := newBarrier(pool, member, job, version), newRequest(member, job, version, nil)
	barrier.ledger.Count(member, job, task, -1)

	leaveOut(request, task.Placement.Machine)
	return fleet.Survey(barrier.all(), request)
}

// closedBar returns the bar of a machine that is out of service.
func closedBar(unavailable structs.Unavailabilities, owned bool) *fleet.Bar {
	bar := &fleet.Bar{Test: "cordoned", Reason: "is|are cordoned", Remedy: "put a machine back with `twine machine undrain`"}
	if _, byOperator := unavailable.From(structs.SourceOperator); !byOperator {
		bar.Remedy = "see why with `twine machine list`"
	}
	if owned && unavailable.Drain() {
		bar.Test, bar.Reason = "draining", "is|are draining"
	}
	if reason := unavailable.Reason(); reason != "" {
		bar.Reason += " (" + reason + ")"
	}
	return bar
}
