package scheduler

import (
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// family is what the scheduler remembers of an owner and its children.
type family struct {
	name string
	due  bool

	// queue has each job at most once, however often it changes.
	queue  []structs.JobID
	queued jobSet

	system jobSet
	// following are the jobs that wait for those in their after.
	following jobSet
	// borrowing are the jobs that have borrowed tasks, and freed says that there may be quota for those.
	borrowing jobSet
	freed     bool

	// waiting are the jobs that want room, and keepers those of them for which some is being made.
	// That room is stored nowhere: keepers come first in every pass, and take it anew.
	waiting map[structs.JobID]*vigil
	keepers jobSet
	// evictions are the tasks that are to make way, for a job that waits or to bring the rest within the quotas.
	evictions map[structs.TaskID]eviction
	surplus   []structs.TaskID

	idle idleMachines
	// spareWatts has, for each machine that is allowed more than its tasks reserve, when it is to yield that.
	spareWatts map[string]time.Time
}

// vigil is what is remembered of a job while it wants room.
type vigil struct {
	since time.Time
	// nextSearch is the earliest that others' machines are searched again.
	nextSearch time.Time
	// need is set if its entitlement could take another machine for it.
	need *root.Need
	near []structs.Affinity

	// machines are where room is kept for it, and victims who are to give that up.
	machines []string
	victims  []structs.TaskID
	// ahead says that some of that room is for the replacements of tasks that still run.
	ahead bool
	// boxedIn says that it fits no machine that is held, and that the promise has room for no other.
	boxedIn bool
	// drained says that a drain is stopping some of its tasks, whose replacements are owed room.
	drained bool
	// handedOut says that some of its tasks wait for an application scheduler that is active.
	handedOut bool
	// stranded says that it is a batch gang of which a part has no room, and none in sight.
	stranded bool
}

type eviction struct {
	placement uint64
	// by is the job that preempts the task, or zero for one that is beyond its quota.
	by    structs.JobID
	grace structs.Duration
	// borrows says that only its quota is wanted, and that it can stay by borrowing.
	borrows bool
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

func newFamily(name string) *family {
	return &family{
		name: name, queued: jobSet{}, system: jobSet{}, following: jobSet{}, borrowing: jobSet{}, keepers: jobSet{},
		waiting: map[structs.JobID]*vigil{}, evictions: map[structs.TaskID]eviction{}, idle: idleMachines{ids: map[string]bool{}},
		spareWatts: map[string]time.Time{},
	}
}

func (f *family) enqueue(id structs.JobID) {
	if !f.queued.has(id) {
		f.queued.set(id, true)
		f.queue = append(f.queue, id)
	}
}

// enqueueFollowers queues the jobs that wait to be near one that is queued, which may have a new machine.
func (f *family) enqueueFollowers() {
	var followers []structs.JobID
	for id, waits := range f.waiting {
		if slices.ContainsFunc(waits.near, func(near structs.Affinity) bool {
			return near.Required && f.queued.has(structs.JobID{Entitlement: id.Entitlement, Name: near.Job})
		}) {
			followers = append(followers, id)
		}
	}

	slices.SortFunc(followers, shard.CompareJobs)
	for _, id := range followers {
		f.enqueue(id)
	}
}

// evict replaces the tasks that are to make way for one purpose, and queues the jobs of those that are spared or new.
func (f *family) evict(owner *shard.Entitlement, before, now []structs.TaskID, purpose eviction, borrows func(structs.TaskID) bool) {
	if len(before)+len(now) == 0 {
		return
	}

	changed := map[structs.TaskID]bool{}
	for _, ref := range before {
		if f.evictions[ref].by == purpose.by {
			delete(f.evictions, ref)
			changed[ref] = true
		}
	}
	for _, ref := range now {
		task := owner.JobOf(ref).Task(ref.Index)
		purpose.placement, purpose.borrows = task.Placement.ID, borrows(ref)
		f.evictions[ref], changed[ref] = purpose, !changed[ref] || purpose.borrows
	}

	for _, ref := range slices.SortedFunc(maps.Keys(changed), shard.CompareTasks) {
		if changed[ref] {
			f.enqueue(ref.JobID())
		}
	}
}

// resume makes keepers of the jobs for which an earlier leader has begun to preempt, so that the room is still theirs.
func (f *family) resume(owner *shard.Entitlement) {
	for member := range owner.Family() {
		for job := range member.Jobs() {
			if job.Tally.Preempted > 0 {
				f.resumeVictims(member, job)
			}
			if job.Tally.Drained > 0 {
				f.resumeDrain(structs.JobID{Entitlement: member.Name, Name: job.Name})
			}
		}
	}
}

func (f *family) resumeVictims(member *shard.Entitlement, job *shard.Job) {
	for index, task := range job.Tasks() {
		if task.Operation == nil || task.Operation.Cause != structs.CausePreempt {
			continue
		}
		by, err := structs.ParseJobID(task.Operation.For, "")
		if err != nil {
			continue
		}

		if f.waiting[by] == nil {
			f.waiting[by] = &vigil{}
		}
		ref := structs.TaskID{Entitlement: member.Name, Job: job.Name, Index: index}
		f.waiting[by].victims = append(f.waiting[by].victims, ref)
		f.evictions[ref] = eviction{placement: task.Placement.ID, by: by}
		f.keepers.set(by, true)
	}
}

// kept returns the machines on which room is kept for jobs that wait.
func (f *family) kept() map[string]bool {
	machines := map[string]bool{}
	for id := range f.keepers {
		for _, machine := range f.waiting[id].machines {
			machines[machine] = true
		}
	}
	return machines
}
