// Package scheduler drives the lifecycle of jobs: it compares what each job is to be
// with its tasks, and plans the operations and placements that close the gap. It claims
// from root the machines that those need, and gives back the ones that fall idle.
//
// Scheduler is a pure core, and Loop runs it. It asks the gate which tasks may
// stop and the allocator where tasks go, and knows nothing of agents or streams.
package scheduler

import (
	"hash/fnv"
	"slices"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/structs"
)

// maxPlanBytes is about the most that one plan takes in the log.
const maxPlanBytes = 256 << 10

const (
	// adoptionTimeout bounds how long a plan waits for the machines that root has granted to reach the shard.
	adoptionTimeout = 3 * time.Second
	// lossNewsTimeout bounds how long a lost task waits for root to hear of its machine, and lossNewsRetry is how often it looks.
	lossNewsTimeout, lossNewsRetry = 2 * time.Second, 50 * time.Millisecond
	// rootRetry is how long root is left alone after a claim that failed, and how often a look is taken while it is away.
	rootRetry = 500 * time.Millisecond
	// Pause follows a step of which nothing was kept, so that no disagreement can turn into a busy loop.
	Pause = 50 * time.Millisecond
)

// View is the state that a Scheduler works on.
type View struct {
	Shard *shard.State
	// Root is nil where there is no pool: no machine is then claimed or given back.
	Root *root.State
	// Reachable says that root seems to have a leader.
	Reachable bool
}

// Lane is the part of a shard that one Scheduler plans for. Lanes share nothing, so they run in parallel,
// and root settles it when two want the same free machine. An owner and its children are in one lane,
// which is why rules that span tasks need no second check at the commit. The zero value is the whole shard.
type Lane struct{ Number, Of int }

func (l Lane) has(owner string) bool {
	if l.Of <= 1 {
		return true
	}
	hash := fnv.New32a()
	hash.Write([]byte(owner))
	return int(hash.Sum32()%uint32(l.Of)) == l.Number
}

// Step is one command, for root or for the shard. The zero value means that there is none.
type Step struct {
	Claim *root.ClaimMachines
	Plan  *shard.Plan
}

// Scheduler knows which jobs need another look. All that it holds can be rebuilt
// from the state, so a new leader starts with an empty one.
type Scheduler struct {
	lane     Lane
	families map[string]*family
	// due are the families that need a pass, each at most once.
	due    []*family
	timers map[structs.JobID]time.Time

	indexes allocator.Indexes
	// pending is a plan that waits for its claim.
	pending *pending
	// pausedUntil holds back the next plan, and shunUntil the next claim.
	pausedUntil, shunUntil time.Time
	// cutOff says that root could not be reached at the last look, which was at looked.
	cutOff bool
	looked time.Time
	// expiry is when borrowers may have free machines that are now kept for owners.
	expiry time.Time
}

type pending struct {
	Step

	result   root.ClaimResult
	deadline time.Time
}

// New returns a Scheduler with nothing to do.
func New(lane Lane) *Scheduler {
	return &Scheduler{lane: lane, families: map[string]*family{}, timers: map[structs.JobID]time.Time{}}
}

// Next returns the next step. The caller commits it, and calls Claimed or Committed before it asks again.
func (s *Scheduler) Next(view View, now time.Time) Step {
	if s.pending != nil {
		if now.Before(s.pending.deadline) && !s.pending.arrived(view) {
			return Step{}
		}

		plan := s.pending.Plan
		if s.pending = nil; plan.Steps() > 0 {
			return Step{Plan: plan}
		}
	}
	if now.Before(s.pausedUntil) {
		return Step{}
	}
	s.pausedUntil = time.Time{}

	switch step := s.plan(s.reach(view, now), now); {
	case len(step.Claim.Claims) > 0:
		s.pending = &pending{Step: step}
		return Step{Claim: step.Claim}
	case step.Plan.Steps() > 0:
		return Step{Plan: step.Plan}
	case len(s.due) > 0:
		s.pausedUntil = now.Add(Pause)
	}
	return Step{}
}

// Pending returns the plan that was made with the claim which Next has just returned.
func (s *Scheduler) Pending() *shard.Plan { return s.pending.Plan }

// arrived reports whether the view shows all that root has answered.
func (p *pending) arrived(view View) bool {
	p.result.Granted = slices.DeleteFunc(p.result.Granted, func(ticket root.Ticket) bool {
		return slices.ContainsFunc(p.Claim.Claims, func(claim root.Claim) bool {
			owner := view.Shard.Entitlement(claim.Entitlement)
			return owner != nil && owner.Machine(ticket.Machine) != nil && owner.Machine(ticket.Machine).Epoch >= ticket.Epoch
		})
	})
	return len(p.result.Granted) == 0 && view.Root.Sequence >= p.result.Sequence &&
		!slices.ContainsFunc(p.Claim.Claims, func(claim root.Claim) bool { return !allowed(view, claim) })
}

// reach returns the view with what the Scheduler itself knows of whether root can be asked.
func (s *Scheduler) reach(view View, now time.Time) View {
	if view.Root == nil {
		return view
	}

	view.Reachable = view.Reachable && !now.Before(s.shunUntil) && view.Root.Sequence >= view.Shard.RootSeen
	if s.cutOff && view.Reachable {
		s.reconsider()
	}
	s.cutOff, s.looked = !view.Reachable, now
	return view
}

// Claimed takes root's answer to a claim, or nil if there was none.
func (s *Scheduler) Claimed(result *root.ClaimResult, now time.Time) {
	if result == nil {
		s.shunUntil, s.cutOff = now.Add(rootRetry), true
	} else {
		s.pending.result, s.pending.deadline = *result, now.Add(adoptionTimeout)
	}
	if result == nil || result.Kept < s.pending.Claim.Steps() {
		s.reconsider()
	}
	if result != nil && result.Kept == 0 {
		s.pausedUntil = now.Add(Pause)
	}
}

// Committed takes the number of a plan's steps that are known to have been kept.
func (s *Scheduler) Committed(view View, plan *shard.Plan, kept int, now time.Time) {
	for _, job := range plan.Jobs {
		s.enqueue(view.Shard, job.Job)
	}

	// Jobs that wait may have lost to a placement that never happened, which no change would announce.
	if kept < plan.Steps() {
		s.reconsider()
	}
	if kept == 0 {
		s.pausedUntil = now.Add(Pause)
	}
}

// plan gives each family that is due its pass, as far as one log entry goes.
func (s *Scheduler) plan(view View, now time.Time) Step {
	s.enqueueDue(view.Shard, now)
	if view.Root != nil {
		s.indexes.Reconsider(view.Root)
	}

	step, bytes := Step{Claim: &root.ClaimMachines{}, Plan: &shard.Plan{}}, maxPlanBytes
	for range len(s.due) {
		if bytes <= 0 {
			break
		}

		f := s.due[0]
		s.due, f.due = s.due[1:], false
		if owner := view.Shard.Entitlement(f.name); owner != nil && !owner.IsChild() {
			bytes = s.pass(f, view, owner, now, bytes, step)
		} else {
			delete(s.families, f.name)
			s.indexes.Forget(f.name)
		}
	}
	return step
}

// Wake returns when Next may have a step even if nothing changes, or the zero time.
func (s *Scheduler) Wake() time.Time {
	switch {
	case s.pending != nil:
		return s.pending.deadline
	case !s.pausedUntil.IsZero():
		return s.pausedUntil
	}

	first := s.expiry
	if s.cutOff {
		first = pace.Earlier(first, s.looked.Add(rootRetry))
	}
	for _, at := range s.timers {
		first = pace.Earlier(first, at)
	}
	for _, f := range s.families {
		first = pace.Earlier(first, f.idle.due)
	}
	return first
}
