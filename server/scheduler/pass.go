package scheduler

import (
	"math"
	"slices"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/structs"
)

// pass is one family's part of one plan.
type pass struct {
	*family

	scheduler *Scheduler
	view      View
	owner     *shard.Entitlement
	allocator *allocator.Allocator
	now       time.Time

	step Step
	// bytes is the room left in the log entry.
	bytes int
	// planned are the jobs that have had their turn, and waitsChanged says that one of them waits or has ceased to.
	planned      jobSet
	waitsChanged bool
	// lowestPlaced is the lowest rank of a task that the pass has placed.
	lowestPlaced allocator.Rank
}

// pass adds a family's decisions to the step, and returns the room that is left.
func (s *Scheduler) pass(f *family, view View, owner *shard.Entitlement, now time.Time, bytes int, step Step) int {
	p := &pass{family: f, scheduler: s, view: view, owner: owner, now: now, step: step, bytes: bytes, planned: jobSet{}}
	p.lowestPlaced = math.MaxInt

	for _, id := range sortedJobs(f.keepers) {
		f.enqueue(id)
		s.indexes.Expect(view.Root, view.Shard, f.name, f.waiting[id].machines)
	}
	f.enqueueFollowers()

	turns := p.takeTurns()
	p.begin()
	if f.freed {
		surplus := p.allocator.Surplus()
		f.evict(owner, f.surplus, surplus, eviction{grace: *owner.Spec.RecallDeadline}, p.allocator.Demotes)
		f.surplus = surplus
	}

	// A turn may queue the jobs of its victims, which then get theirs too.
	for ; len(turns) > 0; turns = p.takeTurns() {
		for i, next := range turns {
			if p.bytes <= 0 {
				p.putBack(turns[i:])
				break
			}
			p.planJob(next)
		}
	}

	claim := p.allocator.Claim()
	if len(f.queue) == 0 {
		p.regularize()
		claim = p.tidy()
	} else {
		s.schedule(f)
	}
	if claim.Steps() > 0 {
		step.Claim.Claims = append(step.Claim.Claims, claim)
	}
	return p.bytes
}

// takeTurns removes from the queue, in order, the jobs that can still have a turn in this pass.
func (p *pass) takeTurns() (turns []turn) {
	lowestKeeper := p.lowestKeeper()
	p.queue = slices.DeleteFunc(p.queue, func(id structs.JobID) bool {
		if p.bytes <= 0 || p.planned.has(id) {
			return false
		}

		turns = append(turns, p.turnOf(id, lowestKeeper))
		return true
	})

	slices.SortStableFunc(turns, compareTurns)
	return turns
}

func (p *pass) putBack(turns []turn) {
	ids := make([]structs.JobID, len(turns))
	for i := range turns {
		ids[i] = turns[i].id
	}
	p.queue = append(ids, p.queue...)
}

func (p *pass) begin() {
	scene := allocator.Scene{Owner: p.owner, Root: p.view.Root, Reachable: p.view.Reachable}
	for _, id := range sortedJobs(p.system) {
		if _, job := p.view.Shard.Job(id); job != nil {
			scene.System = append(scene.System, job)
		}
	}
	p.allocator = p.scheduler.indexes.Begin(scene)
}

// planJob gives a job its turn. One that did not get to finish comes back, because its commit changes it.
func (p *pass) planJob(next turn) {
	id, before := next.id, p.waiting[next.id]
	p.queued.set(id, false)
	p.planned.set(id, true)

	planned := &planner{}
	if next.job != nil {
		planned = planJob(p, next.member, next.job, before)
		p.noteUnseen(next, planned)
	}
	if planned.plan.Steps() > 0 {
		p.allocator.Adopt(next.job, planned.plan.Place)
		p.step.Plan.Jobs = append(p.step.Plan.Jobs, planned.plan)
		p.bytes = planned.bytes - jobBytes
	}

	p.system.set(id, next.job != nil && next.job.Type() == structs.JobSystem)
	p.following.set(id, next.job != nil && next.job.AwaitsJobs())
	p.borrowing.set(id, next.job != nil && next.job.Tally.Borrowed > 0)
	if planned.wake.IsZero() {
		delete(p.scheduler.timers, id)
	} else {
		p.scheduler.timers[id] = planned.wake
	}

	if before != nil || planned.waits != nil {
		p.rememberVigil(next, before, planned.waits)
	}
}

// noteUnseen gives a job that waits another turn, if it might preempt tasks that were placed earlier in this pass.
// Those become victims only with their commit, which frees no room and so wakes nobody.
func (p *pass) noteUnseen(next turn, planned *planner) {
	if planned.waits != nil && (p.lowestPlaced < next.rank || (p.lowestPlaced == next.rank && next.job.Newest().Spec.Gang)) {
		p.enqueue(next.id)
	}
	if len(planned.plan.Place) > 0 && next.job.Type() != structs.JobSystem {
		p.lowestPlaced = min(p.lowestPlaced, allocator.RankOf(next.member, next.job, next.job.Newest().Spec.Borrow))
	}
}

func (p *pass) rememberVigil(next turn, before, after *vigil) {
	var was, is vigil
	if before != nil {
		was = *before
	}
	if delete(p.waiting, next.id); after != nil {
		is, p.waiting[next.id] = *after, after
	}

	purpose := eviction{by: next.id}
	if next.job != nil {
		purpose.grace = *next.member.Spec.RecallDeadline
	}
	p.evict(p.owner, was.victims, is.victims, purpose, p.allocator.Demotes)

	p.keepers.set(next.id, len(is.machines) > 0 || is.drained)
	p.waitsChanged = true
	p.idle.all = p.idle.all || len(was.machines) > 0 || (is.boxedIn && !was.boxedIn) || (was.handedOut && !is.handedOut)
	if is.stranded && !was.stranded {
		p.enqueue(next.id)
	}
}

// regularize gives the quota that no waiting task has taken to those that are borrowed.
func (p *pass) regularize() {
	for _, id := range sortedJobs(p.borrowing) {
		_, job := p.view.Shard.Job(id)
		if job == nil || (!p.freed && !p.planned.has(id)) || (p.planned.has(id) && !job.Newest().Spec.Borrow) {
			continue // A job that does not borrow has seen to that in its turn.
		}

		if steps := p.allocator.Regularize(job, max(1, p.bytes/stepBytes)); len(steps) > 0 {
			p.step.Plan.Jobs = append(p.step.Plan.Jobs, shard.JobPlan{Job: id, ID: job.ID, Revision: job.Rollout.Revision, Charge: steps})
			p.bytes -= jobBytes + len(steps)*stepBytes
		}
	}
	p.freed = false
}
