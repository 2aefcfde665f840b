package broker

import (
	"fmt"
	"iter"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// MaxRemovals is how many removed machines are remembered.
const MaxRemovals = 20_000

// Removal is what is kept of a machine that was removed. It tells that machine's agent,
// which is to stop its tasks, from one that is merely unknown, which is to keep them.
type Removal struct {
	ID    string    `codec:"id"`
	KeyID string    `codec:"key_id"`
	Name  string    `codec:"name"`
	At    time.Time `codec:"at"`
	// Epoch and Revision are above any that the machine had. A simulated machine that gets its id goes on from them.
	Epoch    uint64 `codec:"epoch"`
	Revision uint64 `codec:"revision"`
}

func (r *Removal) age() string { return fmt.Sprintf("%020d %s", r.At.UnixMicro(), r.ID) }

// Refusal returns what the machine's agent is told.
func (r *Removal) Refusal() error {
	return structs.Errorf(structs.CodeForbidden,
		"machine %s was removed from the cluster, and runs no tasks: empty the agent's data dir to join anew", r.Name)
}

type removals struct {
	byID, byAge fsm.Map[string, *Removal]
}

func (r *removals) fork() removals { return removals{byID: r.byID.Fork(), byAge: r.byAge.Fork()} }

func (r *removals) forget(removal *Removal) {
	r.byID.Delete(removal.ID)
	r.byAge.Delete(removal.age())
}

// Removed returns the removal of the machine with the id, or nil.
func (m *Machines) Removed(id string) *Removal { return m.removals.byID.Get(id) }

// Removals yields the removals in the order of their ids.
func (m *Machines) Removals() iter.Seq[*Removal] { return m.removals.byID.Values() }

// LoadRemoval stores a removal as it is, and forgets the oldest beyond MaxRemovals.
func (m *Machines) LoadRemoval(removal *Removal) {
	m.removals.byID.Set(removal.ID, removal)
	m.removals.byAge.Set(removal.age(), removal)

	if m.removals.byID.Len() > MaxRemovals {
		_, oldest := m.removals.byAge.First()
		m.removals.forget(oldest)
	}
}

// Remove deletes the record of a machine that has no owner.
func (m *Machines) Remove(step *fsm.Step, machine *Machine) {
	m.Grid.count(m.byID.Get(machine.ID), -1)
	m.byID.Delete(machine.ID)
	m.byName.Delete(machine.Name)
	m.free.Delete(machine.ID)
	m.faulty.note(&Machine{ID: machine.ID})
	m.pools.remove(machine.GossipPool, machine.ID)

	m.LoadRemoval(&Removal{
		ID: machine.ID, KeyID: machine.KeyID, Name: machine.Name, At: step.Now,
		Epoch: machine.Epoch + 1, Revision: machine.Revision + machine.Closures,
	})
	step.Changed(fsm.Change{Topic: TopicMachine, Name: machine.ID})
}
