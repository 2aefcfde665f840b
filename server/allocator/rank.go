package allocator

import (
	"cmp"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// Rank is how important a task is within its family. One that counts against its quotas
// is above any that is borrowed, and that above any that is opportunistic.
// Then priority decides, and last whether a child's own quota promises it room.
type Rank int

const (
	borrowedBelow      = 2 * (structs.MaxPriority + 1)
	opportunisticBelow = 2 * borrowedBelow
)

// RankOf returns the rank of a job's tasks that are, or are not, borrowed.
func RankOf(member *shard.Entitlement, job *shard.Job, borrowed bool) Rank {
	rank := Rank(2 * member.Priority(job))
	switch {
	case job.Opportunistic():
		return rank - opportunisticBelow
	case borrowed:
		return rank - borrowedBelow
	case member.Promised():
		return rank + 1
	}
	return rank
}

// tenant is a task that is placed.
type tenant struct {
	ref    structs.TaskID
	member *shard.Entitlement
	job    *shard.Job
	task   *shard.Task
	rank   Rank
}

func newTenant(member *shard.Entitlement, job *shard.Job, index int) tenant {
	task := job.Task(index)
	ref := structs.TaskID{Entitlement: member.Name, Job: job.Name, Index: index}
	return tenant{ref: ref, member: member, job: job, task: task, rank: RankOf(member, job, member.Borrows(task))}
}

func (a *Allocator) tenant(ref structs.TaskID) tenant {
	member := a.Owner.Relative(ref.Entitlement)
	return newTenant(member, member.Job(ref.Job), ref.Index)
}

// going reports whether the task has been told to stop, or is to be for the cause.
func (t *tenant) going(cause structs.Cause) bool {
	return t.task.Stopping() || t.task.Waiting() == cause
}

// firstToGo orders tenants: those that are going already, then the least important, and then those that have run the shortest.
func firstToGo(cause structs.Cause) func(a, b tenant) int {
	return func(a, b tenant) int {
		return cmp.Or(falseFirst(!a.going(cause), !b.going(cause)), cmp.Compare(a.rank, b.rank),
			falseFirst(a.job.Type() == structs.JobSystem, b.job.Type() == structs.JobSystem),
			cmp.Compare(b.task.Placement.ID, a.task.Placement.ID), shard.CompareTasks(a.ref, b.ref))
	}
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// waitingSince returns when some tasks of a job began to wait together.
func waitingSince(job *shard.Job, indexes []int) time.Time {
	since := job.Rollout.StartedAt
	for _, index := range indexes {
		if at := job.Task(index).UnavailableSince; at.After(since) {
			since = at
		}
	}
	return since
}

// overtook reports whether the tenant took its room while a gang waited for it. A gang reserves nothing,
// so this is what keeps small jobs from starving it. Between gangs it goes by age alone, so that two never take turns.
func (t *tenant) overtook(gang *shard.Job, since time.Time) bool {
	switch {
	case t.job.Newest().Spec.Gang:
		return t.job.Rollout.StartedAt.After(gang.Rollout.StartedAt) && t.job.CreatedAt.After(gang.CreatedAt) && t.task.PlacedAt().After(since)
	case t.job.Type() == structs.JobBatch:
		return t.task.PlacedAt().After(since)
	}
	return t.job.CreatedAt.After(since)
}
