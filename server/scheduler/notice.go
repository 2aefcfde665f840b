package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/structs"
)

// The changes that a Scheduler must be told of.
var (
	Topics     = []fsm.Topic{shard.TopicJob, shard.TopicRoom, shard.TopicMachineSet, shard.TopicMachine, shard.TopicTerms, shard.TopicOffer}
	RootTopics = allocator.RootTopics
)

// Notice queues the jobs that the changes may concern. Among jobs of one rank, the
// order gives freed room first to the job that freed it, and then to those that wait.
func (s *Scheduler) Notice(view View, ofShard, ofRoot fsm.Changes, now time.Time) {
	state := view.Shard
	s.indexes.Notice(ofShard)
	if ofShard.Everything {
		s.noticeEverything(state)
	}

	for _, change := range ofShard.List {
		if change.Topic == shard.TopicJob {
			s.enqueue(state, structs.JobID{Entitlement: change.Entitlement, Name: change.Name})
		}
	}
	for _, change := range ofShard.List {
		if change.Topic != shard.TopicJob {
			s.noticeFamily(state, change)
		} else if f := s.familyOf(state, change.Entitlement); f != nil {
			s.noticeSystemJob(f, structs.JobID{Entitlement: change.Entitlement, Name: change.Name})
			s.noticeAwaited(state, f, change.Name)
		}
	}

	if view.Root != nil {
		s.indexes.NoticeRoot(view.Root, state, ofRoot, now)
		s.noticeRoot(ofRoot)
		s.noticeHolders(ofShard)
	}
}

// noticeHolders wakes the jobs that could take another's machine. Only its holder's copy says
// that its agent is away, which bars a recall, so root announces nothing when that ends.
func (s *Scheduler) noticeHolders(changes fsm.Changes) {
	if !slices.ContainsFunc(changes.List, func(change fsm.Change) bool { return change.Topic == shard.TopicMachineSet }) {
		return
	}

	for _, f := range s.sortedFamilies() {
		takers := slices.DeleteFunc(sortedJobs(f.waiting), func(id structs.JobID) bool { return f.waiting[id].need == nil })
		if len(takers) > 0 {
			s.enqueueAll(f, takers)
		}
	}
}

func (s *Scheduler) noticeEverything(state *shard.State) {
	for owner := range state.Owners() {
		if f := s.familyOf(state, owner.Name); f != nil {
			s.enqueueFamily(f, owner)
			f.resume(owner)
			for machine := range owner.Machines() {
				f.idle.note(machine.ID, machine)
				f.noteSpareWatts(machine.ID, machine)
			}
		}
	}
}

func (s *Scheduler) noticeFamily(state *shard.State, change fsm.Change) {
	f := s.familyOf(state, change.Entitlement)
	if f == nil {
		if gone := s.families[change.Entitlement]; gone != nil {
			s.schedule(gone)
		}
		return
	}

	switch change.Topic {
	case shard.TopicMachine:
		if f.noteSpareWatts(change.Name, state.Entitlement(f.name).Machine(change.Name)) {
			s.schedule(f)
		}
		switch machine, wasIdle := state.Entitlement(f.name).Machine(change.Name), f.idle.ids[change.Name]; {
		case !f.idle.note(change.Name, machine):
			if wasIdle && len(f.system) > 0 {
				s.enqueueAll(f, sortedJobs(f.system)) // They may have kept off it for another task's sake.
			}
		case machine.Departing():
			s.enqueueAll(f, sortedJobs(f.system))
		default:
			s.schedule(f)
		}
	case shard.TopicOffer:
		s.noticeOffer(state, f)
	case shard.TopicTerms:
		s.enqueueFamily(f, state.Entitlement(f.name))
	case shard.TopicMachineSet:
		s.enqueueAll(f, sortedJobs(f.system))
		fallthrough
	default:
		f.freed = true
		s.enqueueAll(f, sortedJobs(f.waiting))
	}
}

// noticeSystemJob wakes the jobs that wait, because a system job that shrinks or stops leaves more of a free machine to them.
func (s *Scheduler) noticeSystemJob(f *family, id structs.JobID) {
	if f.system.has(id) {
		s.enqueueAll(f, sortedJobs(f.waiting))
	}
}

// noticeAwaited wakes the jobs whose after has the name of one that has changed.
func (s *Scheduler) noticeAwaited(state *shard.State, f *family, name string) {
	if len(f.following) == 0 {
		return
	}
	for _, id := range sortedJobs(f.following) {
		if _, job := state.Job(id); job != nil && slices.Contains(job.Newest().Spec.After, name) {
			s.enqueue(state, id)
		}
	}
}

func (s *Scheduler) noticeRoot(changes fsm.Changes) {
	machines := slices.ContainsFunc(changes.List, allocator.IsOfMachine)
	others := slices.ContainsFunc(changes.List, func(change fsm.Change) bool { return !allocator.IsOfMachine(change) })

	switch {
	case changes.Everything || others:
		s.reconsider()
	case machines:
		for _, f := range s.sortedFamilies() {
			s.enqueueAll(f, sortedJobs(f.waiting))
		}
	}
}

// reconsider has every job that waits, and every machine that is idle, looked at again.
func (s *Scheduler) reconsider() {
	for _, f := range s.sortedFamilies() {
		f.freed, f.idle.all = true, true
		s.enqueueAll(f, sortedJobs(f.waiting))
	}
}

func (s *Scheduler) enqueueDue(state *shard.State, now time.Time) {
	var due []structs.JobID
	for id, at := range s.timers {
		if !at.After(now) {
			due = append(due, id)
		}
	}

	slices.SortFunc(due, shard.CompareJobs)
	for _, id := range due {
		delete(s.timers, id)
		s.enqueue(state, id)
	}

	var expired bool
	if expired, s.expiry = s.indexes.Expire(now); expired {
		s.reconsider()
	}
	for _, f := range s.sortedFamilies() {
		if !f.idle.due.IsZero() && !f.idle.due.After(now) {
			f.idle.due, f.idle.all = time.Time{}, true
			s.schedule(f)
		}
	}
}

// familyOf returns the family of an entitlement, or nil if that does not exist or is in another lane.
func (s *Scheduler) familyOf(state *shard.State, name string) *family {
	entitlement := state.Entitlement(name)
	if entitlement == nil {
		return nil
	}

	owner := entitlement.Owner.Name
	if s.families[owner] == nil && s.lane.has(owner) {
		s.families[owner] = newFamily(owner)
	}
	return s.families[owner]
}

func (s *Scheduler) sortedFamilies() []*family {
	return slices.SortedFunc(maps.Values(s.families), func(a, b *family) int { return cmp.Compare(a.name, b.name) })
}

func (s *Scheduler) enqueue(state *shard.State, id structs.JobID) {
	if f := s.familyOf(state, id.Entitlement); f != nil {
		f.enqueue(id)
		s.schedule(f)
	}
}

func (s *Scheduler) enqueueAll(f *family, ids []structs.JobID) {
	for _, id := range ids {
		f.enqueue(id)
	}
	s.schedule(f)
}

func (s *Scheduler) enqueueFamily(f *family, owner *shard.Entitlement) {
	for member := range owner.Family() {
		for job := range member.Jobs() {
			f.enqueue(structs.JobID{Entitlement: member.Name, Name: job.Name})
		}
	}
	f.freed, f.idle.all = true, true
	s.schedule(f)
}

func (s *Scheduler) schedule(f *family) {
	if !f.due {
		f.due, s.due = true, append(s.due, f)
	}
}

func sortedJobs[V any](jobs map[structs.JobID]V) []structs.JobID {
	return slices.SortedFunc(maps.Keys(jobs), shard.CompareJobs)
}
