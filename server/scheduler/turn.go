package scheduler

import (
	"cmp"
	"math"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/structs"
)

// turn is a job's place in a pass, which decides who gets room that is short.
type turn struct {
	id     structs.JobID
	member *shard.Entitlement
	job    *shard.Job

	class class
	rank  allocator.Rank
	claim claim
	// gang is the id of a job that is one, and else the highest. So among equals, gangs come first, by age.
	gang uint64
}

type class int

const (
	classSystem class = iota
	// classDrained has the jobs whose tasks a drain is stopping, because there was room for their replacements.
	classDrained
	// classEarly has the keepers, and the jobs that come before one of them. A job that borrows is never
	// let in for its rank: its borrowed tasks may be the very ones that are making way.
	classEarly
	classLate
)

// claim orders jobs of one rank.
type claim int

const (
	// claimMending is that of a service that has lost a task, which is made whole before anything grows.
	claimMending claim = iota
	claimKept
	claimNone
)

func compareTurns(a, b turn) int {
	return cmp.Or(cmp.Compare(a.class, b.class), cmp.Compare(b.rank, a.rank), cmp.Compare(a.claim, b.claim), cmp.Compare(a.gang, b.gang))
}

// lowestKeeper returns the lowest rank of a job for which room is kept, or one above all ranks.
func (p *pass) lowestKeeper() allocator.Rank {
	lowest := allocator.Rank(math.MaxInt)
	for id := range p.keepers {
		if member, job := p.view.Shard.Job(id); job != nil {
			lowest = min(lowest, allocator.RankOf(member, job, false))
		}
	}
	return lowest
}

func (p *pass) turnOf(id structs.JobID, lowestKeeper allocator.Rank) turn {
	member, job := p.view.Shard.Job(id)
	if job == nil || member.Owner.Name != p.name {
		return turn{id: id}
	}

	spec := &job.Newest().Spec
	next := turn{id: id, member: member, job: job, class: classLate, rank: allocator.RankOf(member, job, false), claim: claimNone}
	if next.gang = math.MaxUint64; spec.Gang {
		next.gang = job.ID
	}
	if mending(job) {
		next.claim = claimMending
	} else if p.keepers.has(id) {
		next.claim = claimKept
	}

	ahead := next.rank > lowestKeeper || (next.rank == lowestKeeper && next.claim == claimMending)
	switch {
	case job.Type() == structs.JobSystem:
		next.class = classSystem
		p.system.set(id, true)
	case p.keepers.has(id) && p.waiting[id].drained:
		next.class, next.claim, next.gang = classDrained, claimKept, job.ID // The order must last, since only the last seeks more room.
	case p.keepers.has(id) || (ahead && !spec.Borrow):
		next.class = classEarly
	}
	return next
}

// mending reports whether the job is a service with a task that has lost its place, other than by making way for another.
func mending(job *shard.Job) bool {
	if job.Type() != structs.JobService || job.Tally.Known == job.Tally.Placed-job.Tally.Unconfirmed {
		return false
	}
	for _, task := range job.Tasks() {
		if task.Placement.Unconfirmed || (!task.Placed() && task.Last != nil && task.Last.Cause != structs.CausePreempt) {
			return true
		}
	}
	return false
}
