// Package allocator chooses machines for tasks. It is a pure core: it works on one
// version of an entitlement, reads no clock, and commits nothing. It knows nothing
// of why a task needs a machine, which is the scheduler's business.
package allocator

import (
	"container/heap"
	"math/rand/v2"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// Allocator plans placements on one version of an entitlement. It remembers what it
// has planned, so that all the placings of one Allocator fit together.
type Allocator struct {
	entitlement *shard.Entitlement
	planned     map[string]*fit.Room
}

// New returns an Allocator that has planned nothing.
func New(entitlement *shard.Entitlement) *Allocator {
	return &Allocator{entitlement: entitlement, planned: map[string]*fit.Room{}}
}

// Place chooses machines for a batch of a job's tasks, which are all to run the
// version. It returns a placing for each of the first tasks, as many as fit.
//
// Each task goes to the machine that has the fewest of the job's tasks and, among
// those, is least used. A task whose last placement failed goes elsewhere if it can.
func (a *Allocator) Place(job *shard.Job, version *shard.Version, indexes []int) []shard.Placing {
	spec := &version.Spec.TaskSpec
	best := a.candidates(job, spec)

	var placings []shard.Placing
	for _, index := range indexes {
		if len(best) == 0 {
			break
		}

		at := 0
		if last := job.Task(index).Last; last != nil && last.Failed && best[0].machine.ID == last.Machine {
			at = best.runnerUp()
		}

		chosen := &best[at]
		placings = append(placings, a.take(job, version, index, chosen.machine))

		if room := a.room(chosen.machine); room.Check(spec, nil, nil) == fit.Fits {
			chosen.siblings, chosen.load = chosen.siblings+1, load(room)
			heap.Fix(&best, at)
		} else {
			heap.Remove(&best, at)
		}
	}
	return placings
}

// PlaceOn plans a task on one given machine, if it fits there.
func (a *Allocator) PlaceOn(job *shard.Job, version *shard.Version, index int, machine *shard.Machine) (shard.Placing, bool) {
	if a.room(machine).Check(&version.Spec.TaskSpec, nil, nil) != fit.Fits {
		return shard.Placing{}, false
	}
	return a.take(job, version, index, machine), true
}

// FitsInstead reports whether the job's newest version would fit where a task is, once that has gone.
func (a *Allocator) FitsInstead(job *shard.Job, task *shard.Task) bool {
	room := a.room(a.entitlement.Machine(task.Placement.Machine)).Without(job.SpecOf(task), task.Placement.Ports, task.Placement.GPUs)
	return room.Check(&job.Newest().Spec.TaskSpec, nil, nil) == fit.Fits
}

// FitsAnywhere reports whether some machine has room for the spec.
func (a *Allocator) FitsAnywhere(spec *structs.TaskSpec) bool {
	for machine := range a.entitlement.Machines() {
		if a.room(machine).Check(spec, nil, nil) == fit.Fits {
			return true
		}
	}
	return false
}

func (a *Allocator) room(machine *shard.Machine) *fit.Room {
	if room := a.planned[machine.ID]; room != nil {
		return room
	}
	return &machine.Room
}

func (a *Allocator) candidates(job *shard.Job, spec *structs.TaskSpec) candidates {
	var found candidates
	for machine := range a.entitlement.Machines() {
		if room := a.room(machine); room.Check(spec, nil, nil) == fit.Fits {
			found = append(found, candidate{machine: machine, siblings: machine.TasksOf(job.Name), load: load(room)})
		}
	}
	heap.Init(&found)
	return found
}

func (a *Allocator) take(job *shard.Job, version *shard.Version, index int, machine *shard.Machine) shard.Placing {
	spec, room := &version.Spec.TaskSpec, a.room(machine)
	after, _ := job.Task(index).NewestPlacement()

	// Scattered ports are not reused at once, and a task that found its port taken
	// by some other program gets a different one the next time.
	ports := room.PickPorts(spec, rand.NewPCG(max(job.ID, after), uint64(index)).Uint64())

	gpus := room.PickGPUs(spec)

	taken := room.With(spec, ports, gpus)
	a.planned[machine.ID] = &taken
	return shard.Placing{Index: index, After: after, Version: version.Number, Machine: machine.ID, Ports: ports, GPUs: gpus}
}
