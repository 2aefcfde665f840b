package shard

import (
	"cmp"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// Grant is the shard's copy of root's record of a machine.
type Grant struct {
	ID    string `codec:"id"`
	Epoch uint64 `codec:"epoch"`
	// Revision is that of root's record.
	Revision uint64        `codec:"revision"`
	Name     string        `codec:"name"`
	Address  string        `codec:"address"`
	Facts    structs.Facts `codec:"facts"`
}

// Machine is a machine that an entitlement holds.
type Machine struct {
	Grant

	DownSince time.Time `codec:"down_since,omitempty"`
	// Held keeps the tasks of a down machine from being replaced.
	Held bool `codec:"held,omitempty"`
	// Leaving says that its agent has announced a restart, and has not been heard since.
	Leaving bool `codec:"leaving,omitempty"`
	// Returns counts the times that it came back after being declared down.
	Returns uint64 `codec:"returns,omitempty"`

	Room fit.Room `codec:"-"`
	// Tasks are those placed here, in order.
	Tasks []TaskRef `codec:"-"`
}

// TaskRef names a task within its entitlement.
type TaskRef struct {
	Job   string
	Index int
}

func (r TaskRef) compare(other TaskRef) int {
	return cmp.Or(cmp.Compare(r.Job, other.Job), cmp.Compare(r.Index, other.Index))
}

var machineTable = fsm.TableOf("machines", (*Entitlement).Machines, func(e *Entitlement, row *Machine) error {
	row.refreshRoom()
	e.machines.Set(row.ID, row)
	return nil
})

// Down reports whether the machine has been declared down.
func (m *Machine) Down() bool { return !m.DownSince.IsZero() }

// Lost reports whether the machine's tasks may be replaced.
func (m *Machine) Lost() bool { return m.Down() && !m.Held }

// TasksOf returns how many of the job's tasks are placed here.
func (m *Machine) TasksOf(job string) int {
	first, _ := slices.BinarySearchFunc(m.Tasks, TaskRef{Job: job}, TaskRef.compare)
	end, _ := slices.BinarySearchFunc(m.Tasks, TaskRef{Job: job, Index: structs.MaxCount}, TaskRef.compare)
	return end - first
}

func (m *Machine) fork() *Machine {
	forked := *m
	forked.Tasks = slices.Clone(m.Tasks)
	return &forked
}

func (m *Machine) refreshRoom() {
	m.Room.Offer(&m.Facts)
	m.Room.Down = m.Down() || m.Leaving
}

func (m *Machine) hold(job *Job, index int, task *Task) {
	ref := TaskRef{Job: job.Name, Index: index}
	at, _ := slices.BinarySearchFunc(m.Tasks, ref, TaskRef.compare)
	m.Tasks = slices.Insert(m.Tasks, at, ref)
	m.Room = m.Room.With(job.SpecOf(task), task.Placement.Ports, task.Placement.GPUs)
}

func (m *Machine) release(job *Job, index int, task *Task) {
	at, _ := slices.BinarySearchFunc(m.Tasks, TaskRef{Job: job.Name, Index: index}, TaskRef.compare)
	m.Tasks = slices.Delete(m.Tasks, at, at+1)
	m.Room = m.Room.Without(job.SpecOf(task), task.Placement.Ports, task.Placement.GPUs)
}
