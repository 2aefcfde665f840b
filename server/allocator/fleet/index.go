// Package fleet chooses machines for tasks, from an index of machines that outlives
// any one request. It is a pure core: equal calls give equal answers. It knows nothing
// of shards, jobs' records or commits, so it also answers "will this fit?" offline.
//
// Of the machines that have room and pass the hard rules, a task gets the one that
// is best by each of these in turn: not the one that it failed on, the weights of its
// preferences, the spread of its job, its neighbours, and the cost that the Policy gives.
package fleet

import (
	"reflect"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// Machine is a machine as a caller describes it. Nothing writes through its pointers.
type Machine struct {
	ID   string
	Name string
	// Facts must not change while the Index has them.
	Facts *structs.Facts
	// Room is what it offers and what its tasks hold. Nil means that it is up and empty.
	Room *fit.Room
	// Loan is for Limits to read.
	Loan bool
	// Chill, from 0 to MaxChill, is for a Pool. Of its machines that a job likes equally, the least chilled go first.
	Chill int
	// Bar is for a survey: it says why a task may not use the machine, whatever its room.
	Bar *Bar
}

// Index holds machines, with what has been placed on them. It is not safe for concurrent use.
type Index struct {
	entries map[string]*entry
	byPath  map[string]*domain
	// layouts are the trees for the rules that were last asked for, the latest first.
	layouts  []*layout
	programs Programs
	// withGPUs counts the machines that are up and have a GPU.
	withGPUs int

	mix     mix
	classes classes
	// clock numbers requests and searches, so that what one notes needs no clearing for the next.
	clock uint64
	// journal has the changes since the first of so many marks.
	journal []change
	marks   int
	// fetched keeps the compiler from dropping the reads of fetch.
	fetched int
}

// entry is one machine. It is one cache line with what a search reads of every candidate,
// and lies beside its rack's others, so that a large fleet costs little more than a small one.
type entry struct {
	freeMemory structs.Bytes
	// perCPU and perMemory turn an amount into a share of the capacity with no division.
	perCPU, perMemory int64
	tally
	// closed is the search that found it of no use.
	closed uint64
	*detail
	// freeMilliCPU is narrow to keep to the line. It holds structs.MaxCPU with room to spare.
	freeMilliCPU int32
	hasGPUs      bool
}

func (e *entry) freeCPU() structs.CPU { return structs.CPU(e.freeMilliCPU) }

// detail is the rest of an entry.
type detail struct {
	id      string
	domains [rackDepth + 1]*domain
	class   *class
	room    fit.Room
	name    string
	facts   *structs.Facts
	loan    bool
	chill   int
}

// New returns an Index with no machines.
func New() *Index {
	return &Index{entries: map[string]*entry{}, byPath: map[string]*domain{}}
}

// Set adds a machine, or replaces all that is known of it. That also undoes what was placed on it.
func (x *Index) Set(machine Machine) {
	var room fit.Room
	if machine.Room != nil {
		room = *machine.Room
	} else {
		room.Offer(machine.Facts)
	}

	e := x.entries[machine.ID]
	alike := e != nil && e.name == machine.Name && e.room.Down == room.Down && e.chill == machine.Chill
	if alike && (e.facts == machine.Facts || reflect.DeepEqual(e.facts, machine.Facts)) {
		e.facts, e.room, e.loan = machine.Facts, room, machine.Loan
		e.refresh()
		return
	}

	x.Remove(machine.ID)
	d := detail{id: machine.ID, name: machine.Name, facts: machine.Facts, room: room, loan: machine.Loan, chill: machine.Chill}
	x.enterDomains(&d)

	e = d.domains[rackDepth].newEntry()
	*e.detail, *e = d, entry{detail: e.detail, hasGPUs: len(room.GPUs) > 0}
	e.perCPU, e.perMemory = reciprocal(int64(room.Capacity.CPU)), reciprocal(int64(room.Capacity.Memory))
	e.refresh()
	e.noteGain()

	x.entries[e.id] = e
	if room.Down {
		return
	}
	if e.hasGPUs {
		x.withGPUs++
	}
	for _, l := range x.layouts {
		l.add(e)
	}
}

// Remove forgets a machine, if it is known.
func (x *Index) Remove(id string) {
	e := x.entries[id]
	if e == nil {
		return
	}

	if !e.room.Down {
		if e.hasGPUs {
			x.withGPUs--
		}
		for _, l := range x.layouts {
			l.remove(e)
		}
	}
	delete(x.entries, id)
	x.leaveDomains(e)
}

// Room returns a machine's room, with all that has been placed on it, or nil if it is unknown.
// It is good until the next change, and must not be written to.
func (x *Index) Room(id string) *fit.Room {
	if e := x.entries[id]; e != nil {
		return &e.room
	}
	return nil
}

// Len returns the number of machines.
func (x *Index) Len() int { return len(x.entries) }

// Machine returns a machine, with a Room as that method does, or false if it is unknown.
func (x *Index) Machine(id string) (Machine, bool) {
	if e := x.entries[id]; e != nil {
		return e.machine(), true
	}
	return Machine{}, false
}

// Expect tells the default policy of tasks that were placed by other means than this Index.
func (x *Index) Expect(spec *structs.TaskSpec, tasks int) {
	x.mix.count(x.mix.shapeOf(&spec.Resources), tasks)
}

func (e *entry) refresh() {
	cpu, memory := int32(max(-1, e.room.Capacity.CPU-e.room.Used.CPU)), e.room.Capacity.Memory-e.room.Used.Memory
	if cpu > e.freeMilliCPU || memory > e.freeMemory {
		e.noteGain()
	}
	e.freeMilliCPU, e.freeMemory, e.class = cpu, memory, nil
}

func (e *entry) machine() Machine {
	return Machine{ID: e.id, Name: e.name, Facts: e.facts, Room: &e.room, Loan: e.loan}
}
