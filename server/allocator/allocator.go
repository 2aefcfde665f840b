// Package allocator chooses machines for a shard's tasks. It keeps a fleet.Index in step
// with each entitlement, and puts jobs' records to it as requests. It is a pure core: it
// reads no clock and commits nothing. Why a task needs a machine is the scheduler's business.
package allocator

import (
	"math/rand/v2"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// Allocator plans placements on one version of an entitlement. It remembers what it
// has planned, so that all the placings of one Allocator fit together.
type Allocator struct {
	entitlement *shard.Entitlement
	mirror      *mirror
	policy      fleet.Policy

	// planned has the machines of each job's placings, and taken all of them.
	planned  map[string][]string
	taken    map[string]bool
	caughtUp bool
}

// Place chooses machines for a batch of a job's tasks, which are all to run the
// version, by that version's rules. It returns a placing for each task that fits.
func (a *Allocator) Place(job *shard.Job, version *shard.Version, indexes []int) []shard.Placing {
	choices := a.index().Place(a.request(job, version, indexes))

	placings := make([]shard.Placing, len(choices))
	for i, choice := range choices {
		placings[i] = a.plan(job, version, indexes[choice.Task], choice)
	}
	return placings
}

// PlaceOn plans a task on one given machine, if it fits there.
func (a *Allocator) PlaceOn(job *shard.Job, version *shard.Version, index int, machine *shard.Machine) (shard.Placing, bool) {
	a.refresh(machine)
	choice, fits := a.index().PlaceOn(machine.ID, &version.Spec.TaskSpec, seed(job, index))
	if !fits {
		return shard.Placing{}, false
	}
	return a.plan(job, version, index, choice), true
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

// FitsInstead reports whether the job's newest version would have room where a task is, once that has gone.
func (a *Allocator) FitsInstead(job *shard.Job, task *shard.Task) bool {
	machine := a.entitlement.Machine(task.Placement.Machine)
	room := &machine.Room
	if a.taken[machine.ID] {
		room = a.index().Room(machine.ID)
	}

	freed := room.Without(job.SpecOf(task), task.Placement.Ports, task.Placement.GPUs)
	return freed.Check(&job.Newest().Spec.TaskSpec, nil, nil) == fit.Fits
}

// Replaceable says which of some tasks, taken in order, would find a machine for the job's
// newest version if each gave up the one that it has. It plans nothing.
func (a *Allocator) Replaceable(job *shard.Job, indexes []int) []bool {
	holdings := make([]fleet.Holding, len(indexes))
	for i, index := range indexes {
		if task := job.Task(index); task.Placed() {
			a.refresh(a.entitlement.Machine(task.Placement.Machine))
			holdings[i] = fleet.Holding{Spec: job.SpecOf(task), Ports: task.Placement.Ports, GPUs: task.Placement.GPUs}
		}
	}
	return a.index().Try(a.request(job, job.Newest(), indexes), holdings)
}

func (a *Allocator) index() *fleet.Index {
	if !a.caughtUp {
		a.mirror.catchUp(a.entitlement)
		a.caughtUp = true
	}
	return a.mirror.index
}

// refresh makes sure of a machine, because the state may be newer than the changes that have been noticed.
func (a *Allocator) refresh(machine *shard.Machine) {
	if !a.taken[machine.ID] {
		a.index().Set(describe(machine))
	}
}

func (a *Allocator) request(job *shard.Job, version *shard.Version, indexes []int) *fleet.Request {
	request := newRequest(a.entitlement, job, version, a.planned)
	request.Policy, request.Tasks = a.policy, make([]fleet.Task, len(indexes))

	for i, index := range indexes {
		task := job.Task(index)
		request.Tasks[i] = fleet.Task{Seed: seed(job, index), Leaves: task.Placement.Machine}
		if task.Last != nil && task.Last.Failed {
			request.Tasks[i].Avoid = task.Last.Machine
		}
	}
	return request
}

func (a *Allocator) plan(job *shard.Job, version *shard.Version, index int, choice fleet.Choice) shard.Placing {
	a.planned[job.Name] = append(a.planned[job.Name], choice.Machine)
	a.taken[choice.Machine] = true
	a.mirror.doubt(choice.Machine)

	after, _ := job.Task(index).NewestPlacement()
	return shard.Placing{
		Index: index, After: after, Version: version.Number,
		Machine: choice.Machine, Ports: choice.Ports, GPUs: choice.GPUs,
	}
}

// seed differs for each placement. So ports are not reused at once, and a task that
// found its port taken by some other program gets a different one the next time.
func seed(job *shard.Job, index int) uint64 {
	after, _ := job.Task(index).NewestPlacement()
	return rand.NewPCG(max(job.ID, after), uint64(index)).Uint64()
}

func newRequest(entitlement *shard.Entitlement, job *shard.Job, version *shard.Version, planned map[string][]string) *fleet.Request {
	machinesOf := func(name string) []string {
		var ids []string
		if job := entitlement.Job(name); job != nil {
			for _, task := range job.Tasks() {
				if task.Placed() {
					ids = append(ids, task.Placement.Machine)
				}
			}
		}
		return append(ids, planned[name]...)
	}

	rules := version.Spec.Placement
	request := &fleet.Request{Spec: &version.Spec.TaskSpec, Placement: rules, Placed: machinesOf(job.Name), Others: map[string][]string{}}
	for _, list := range [][]structs.Affinity{rules.Near, rules.Apart} {
		for _, affinity := range list {
			request.Others[affinity.Job] = machinesOf(affinity.Job)
		}
	}
	return request
}

func describe(machine *shard.Machine) fleet.Machine {
	return fleet.Machine{ID: machine.ID, Name: machine.Name, Facts: &machine.Facts, Room: &machine.Room}
}
