package allocator

import (
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// Place chooses machines for a batch of a job's tasks, which are all to run the version, by that version's
// rules: within the quotas if it can, and else beyond them if the job borrows. It also returns the tasks that fit nowhere.
func (a *Allocator) Place(job *shard.Job, version *shard.Version, indexes []int) (placings []shard.Placing, left []int) {
	if placings, left = a.place(job, version, indexes); len(left) == 0 {
		return placings, nil
	}
	sooner, left := a.forgo(job, version, left)
	return append(placings, sooner...), left
}

func (a *Allocator) place(job *shard.Job, version *shard.Version, indexes []int) (placings []shard.Placing, left []int) {
	left = indexes
	for _, borrowed := range a.ways(job) {
		for len(left) > 0 {
			tasks, request, limits := left, a.request(job, version, left), a.limitsFor(job, version, borrowed)
			offered := limits.offerFree(request)
			choices := a.index().Place(request)

			for _, choice := range choices {
				placings = append(placings, a.plan(job, version, tasks[choice.Task], choice, borrowed))
			}

			// A task is left only when the quota is used up, or it fits on none of all the free machines.
			if left = unchosen(tasks, choices); len(left) == 0 || offered == nil || offered.whole || !limits.mayTake() {
				break
			}
			offered.widen(a.Root, a.headroom.Profile, offered.index.Len()+sampleSize)
		}
	}
	return placings, left
}

// ways returns, in the order in which they are tried, whether a task is borrowed.
func (a *Allocator) ways(job *shard.Job) []bool {
	if job.Newest().Spec.Borrow && a.member(job).Bounded() {
		return []bool{false, true}
	}
	return []bool{false}
}

func unchosen(tasks []int, choices []fleet.Choice) (left []int) {
	for i, index := range tasks {
		if len(choices) > 0 && choices[0].Task == i {
			choices = choices[1:]
		} else {
			left = append(left, index)
		}
	}
	return left
}

// PlaceOn plans a system task, or one that has volumes, on one given machine, if it fits there.
func (a *Allocator) PlaceOn(job *shard.Job, version *shard.Version, index int, machine *shard.Machine) (shard.Placing, bool) {
	a.refresh(machine)
	return a.placeOn(job, version, index, machine, a.member(job).BarsLoan(machine.Loan))
}

// placeOn is for a machine that has been refreshed.
func (a *Allocator) placeOn(
	job *shard.Job, version *shard.Version, index int, machine *shard.Machine, borrowed bool,
) (shard.Placing, bool) {
	limits, before := a.limitsFor(job, version, borrowed), describe(machine)
	if before.Room = new(*a.index().Room(machine.ID)); !limits.Allows(before) {
		return shard.Placing{}, false
	}

	choice, fits := a.index().PlaceOn(machine.ID, &version.Spec.TaskSpec, seed(job, index))
	if !fits {
		return shard.Placing{}, false
	}
	limits.Use(before)
	return a.plan(job, version, index, choice, borrowed), true
}

func (a *Allocator) plan(job *shard.Job, version *shard.Version, index int, choice fleet.Choice, borrowed bool) shard.Placing {
	a.occupy(job, choice.Machine)
	after, _ := job.Task(index).NewestPlacement()
	return shard.Placing{
		Index: index, After: after, Version: version.Number,
		Machine: choice.Machine, Ports: choice.Ports, GPUs: choice.GPUs, Borrowed: borrowed,
	}
}

// CrowdsOut reports whether a system task on the machine would take the room that another task has there.
func (a *Allocator) CrowdsOut(machine *shard.Machine, system, other *structs.TaskSpec) bool {
	a.refresh(machine)
	room := a.index().Room(machine.ID)
	if room.Check(system, nil, nil) != fit.Fits || room.Check(other, nil, nil) != fit.Fits {
		return false
	}

	left := room.With(system, room.PickPorts(system, 0), room.PickGPUs(system))
	return left.Check(other, nil, nil) != fit.Fits
}

// Meets reports whether the machine meets all that the job's newest version requires.
func (a *Allocator) Meets(job *shard.Job, machine *shard.Machine) bool {
	return Meets(&a.mirror.programs, job, machine)
}

// Meets reports whether the machine meets all that the job's newest version requires.
func Meets(programs *fleet.Programs, job *shard.Job, machine *shard.Machine) bool {
	require := job.Newest().Spec.Require
	return len(require) == 0 || programs.Unmet(require, describe(machine)) < 0
}
