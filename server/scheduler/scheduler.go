// Package scheduler drives the lifecycle of jobs: it compares what each job is to be
// with its tasks, and plans the operations and placements that close the gap.
//
// Scheduler is a pure core, and Run is its loop. It asks the gate which tasks may
// stop and the allocator where tasks go, and knows nothing of agents or streams.
package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// Topics are the changes that a Scheduler must be told of.
var Topics = []fsm.Topic{shard.TopicJob, shard.TopicRoom, shard.TopicFleet, shard.TopicMachine}

// maxPlanBytes is about the most that one plan takes in the log.
const maxPlanBytes = 256 << 10

// Scheduler knows which jobs need another look. All that it holds can be rebuilt
// from the state, so a new leader starts with an empty one.
type Scheduler struct {
	// queue has each job at most once, however often it changes.
	queue  []structs.JobID
	queued jobSet

	wantRoom jobSet
	system   jobSet
	timers   map[structs.JobID]time.Time
	// wantNear has, for each job that wants room, the jobs that it would be near.
	wantNear map[structs.JobID][]structs.Affinity

	indexes allocator.Indexes
}

type jobSet map[structs.JobID]struct{}

func (s jobSet) set(id structs.JobID, member bool) {
	if member {
		s[id] = struct{}{}
	} else {
		delete(s, id)
	}
}

func (s jobSet) has(id structs.JobID) bool {
	_, member := s[id]
	return member
}

func jobOf(change fsm.Change) structs.JobID {
	return structs.JobID{Entitlement: change.Entitlement, Name: change.Name}
}

func compareJobs(a, b structs.JobID) int {
	return cmp.Or(cmp.Compare(a.Entitlement, b.Entitlement), cmp.Compare(a.Name, b.Name))
}

// New returns a Scheduler with nothing to do.
func New() *Scheduler {
	return &Scheduler{
		queued: jobSet{}, wantRoom: jobSet{}, system: jobSet{},
		timers: map[structs.JobID]time.Time{}, wantNear: map[structs.JobID][]structs.Affinity{},
	}
}

// Notice queues the jobs that the changes may concern. The order gives freed or new
// room first to system jobs, then to the job that freed it, then to those that wait.
func (s *Scheduler) Notice(state *shard.State, changes fsm.Changes) {
	s.indexes.Notice(changes)
	if changes.Everything {
		for entitlement := range state.Entitlements() {
			for job := range entitlement.Jobs() {
				s.enqueue(structs.JobID{Entitlement: entitlement.Name, Name: job.Name})
			}
		}
	}

	for _, change := range changes.List {
		if change.Topic == shard.TopicFleet {
			s.enqueueOf(s.system, change.Entitlement)
		}
		if id := jobOf(change); change.Topic == shard.TopicJob && s.system.has(id) {
			s.enqueue(id)
		}
	}
	for _, change := range changes.List {
		if change.Topic == shard.TopicJob {
			s.enqueue(jobOf(change))
		}
	}
	for _, change := range changes.List {
		if change.Topic == shard.TopicRoom || change.Topic == shard.TopicFleet {
			s.enqueueOf(s.wantRoom, change.Entitlement)
		}
	}
	s.enqueueFollowers()
}

// enqueueFollowers queues the jobs that wait to be near one that is queued, which may have a new machine.
func (s *Scheduler) enqueueFollowers() {
	for _, id := range slices.SortedFunc(maps.Keys(s.wantNear), compareJobs) {
		for _, near := range s.wantNear[id] {
			if _, changed := s.queued[structs.JobID{Entitlement: id.Entitlement, Name: near.Job}]; changed && near.Required {
				s.enqueue(id)
			}
		}
	}
}

// Revisit queues the jobs of a plan that may not have been committed.
func (s *Scheduler) Revisit(plan *shard.Plan) {
	for _, job := range plan.Jobs {
		s.enqueue(job.Job)
	}
}

// Setback queues the jobs that wait for room, after a plan that was not committed whole.
// They may have lost to a placement that never happened, which no change would announce.
func (s *Scheduler) Setback() {
	for _, id := range slices.SortedFunc(maps.Keys(s.wantRoom), compareJobs) {
		s.enqueue(id)
	}
}

func (s *Scheduler) enqueue(id structs.JobID) {
	if !s.queued.has(id) {
		s.queued.set(id, true)
		s.queue = append(s.queue, id)
	}
}

func (s *Scheduler) enqueueOf(jobs jobSet, entitlement string) {
	for _, id := range slices.SortedFunc(maps.Keys(jobs), compareJobs) {
		if id.Entitlement == entitlement {
			s.enqueue(id)
		}
	}
}

// Plan returns the next batch of decisions, or nil when there is nothing to do. The
// caller commits it, or calls Revisit, before it asks again.
func (s *Scheduler) Plan(state *shard.State, now time.Time) *shard.Plan {
	s.enqueueDue(now)

	plan, bytes := &shard.Plan{}, maxPlanBytes
	allocators := map[string]*allocator.Allocator{}

	for len(s.queue) > 0 && bytes > 0 {
		id := s.queue[0]
		s.queue = s.queue[1:]
		s.queued.set(id, false)

		entitlement, job := state.Job(id)
		if job == nil {
			s.remember(id, &planner{})
			continue
		}
		if allocators[id.Entitlement] == nil {
			allocators[id.Entitlement] = s.indexes.Begin(entitlement, fleet.Policy{})
		}

		// A job that did not get to finish comes back, because its commit changes it.
		planned := planJob(entitlement, job, allocators[id.Entitlement], now, bytes)
		s.remember(id, planned)
		if planned.plan.Steps() > 0 {
			plan.Jobs = append(plan.Jobs, planned.plan)
			bytes = planned.bytes - jobBytes
		}
	}

	if len(plan.Jobs) == 0 {
		return nil
	}
	return plan
}

func (s *Scheduler) enqueueDue(now time.Time) {
	var due []structs.JobID
	for id, at := range s.timers {
		if !at.After(now) {
			due = append(due, id)
		}
	}

	slices.SortFunc(due, compareJobs)
	for _, id := range due {
		delete(s.timers, id)
		s.enqueue(id)
	}
}

func (s *Scheduler) remember(id structs.JobID, planned *planner) {
	s.wantRoom.set(id, planned.wantsRoom)
	s.system.set(id, planned.job != nil && planned.job.Type() == structs.JobSystem)

	if planned.wantsRoom && len(planned.job.Newest().Spec.Near) > 0 {
		s.wantNear[id] = planned.job.Newest().Spec.Near
	} else {
		delete(s.wantNear, id)
	}

	if planned.wake.IsZero() {
		delete(s.timers, id)
	} else {
		s.timers[id] = planned.wake
	}
}

// Wake returns when Plan may have work even if nothing changes, or the zero time.
func (s *Scheduler) Wake() time.Time {
	var first time.Time
	for _, at := range s.timers {
		if first.IsZero() || at.Before(first) {
			first = at
		}
	}
	return first
}
