package shard

import (
	"iter"
	"maps"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// MachineSet is the machines of an entitlement, on which its children's jobs run too.
type MachineSet struct {
	machines fsm.Map[string, *Machine]
	released fsm.Map[string, *Released]
	// down has the ids of the machines that are down.
	down fsm.Map[string, string]
	// shared is the usage of all the tasks on the machines.
	shared usage
}

// Released is a machine that the shard has given up, until root is known to have taken it back.
type Released struct {
	ID    string `codec:"id"`
	Epoch uint64 `codec:"epoch"`
	// Down and Restarting are the shard's last verdict.
	Down       bool `codec:"down,omitempty"`
	Restarting bool `codec:"restarting,omitempty"`
}

var machineTable = fsm.TableOf("machines",
	func(e *Entitlement) iter.Seq[*Machine] { return e.set.Machines() },
	func(e *Entitlement, row *Machine) error {
		row.Facts = fsm.Intern(row.Facts)
		row.refreshRoom()
		e.set.noteDown(row.ID, row.Down())
		e.set.machines.Set(row.ID, row)
		return nil
	})

var releaseTable = fsm.MapTable("releases",
	func(e *Entitlement) *fsm.Map[string, *Released] { return &e.set.released },
	func(released *Released) string { return released.ID })

func (m *MachineSet) fork() MachineSet {
	return MachineSet{machines: m.machines.Fork(), released: m.released.Fork(), down: m.down.Fork(), shared: maps.Clone(m.shared)}
}

// Machine returns the machine with the id, or nil.
func (m *MachineSet) Machine(id string) *Machine { return m.machines.Get(id) }

// Machines yields the machines in the order of their ids.
func (m *MachineSet) Machines() iter.Seq[*Machine] { return m.machines.Values() }

// DownMachines yields those of Machines that are down.
func (m *MachineSet) DownMachines() iter.Seq[*Machine] {
	return func(yield func(*Machine) bool) {
		for id := range m.down.Values() {
			if !yield(m.Machine(id)) {
				return
			}
		}
	}
}

func (m *MachineSet) noteDown(id string, down bool) {
	if down {
		m.down.Set(id, id)
	} else {
		m.down.Delete(id)
	}
}

// MachineCount returns the number of machines.
func (m *MachineSet) MachineCount() int { return m.machines.Len() }

// Released returns the record of the machine's release, or nil.
func (m *MachineSet) Released(id string) *Released { return m.released.Get(id) }

// Releases yields the releases in the order of their ids.
func (m *MachineSet) Releases() iter.Seq[*Released] { return m.released.Values() }

// Return gives an entitlement's machines back. One that a task holds is skipped.
// One that has system or opportunistic tasks takes no more, and is released by a later Return.
type Return struct {
	Entitlement string   `codec:"entitlement"`
	Machines    []string `codec:"machines"`
}

// Releasable reports whether nothing is left that the machine could be asked to stop.
func (m *Machine) Releasable() bool { return m.Idle() && (len(m.Tasks) == 0 || m.Lost()) }

func (tx *txn) giveBack(id string) bool {
	machine := tx.Machine(id)
	switch {
	case machine == nil || !machine.Idle() || machine.Held:
		return false
	case machine.Releasable():
		tx.release(machine)
		return true
	case machine.Returning:
		return false
	}

	machine = tx.editMachine(id)
	machine.Returning = true
	if machine.Room.Slack.Tasks > 0 {
		tx.ownerChanged(TopicAssignments, id) // One that is stopping already gets no more time.
	}
	tx.standingChanged(machine)
	return true
}

// release ends the shard's hold on a machine. One that is lost stops its system tasks when it returns.
func (tx *txn) release(machine *Machine) {
	id := machine.ID
	for _, ref := range append([]structs.TaskID(nil), machine.Tasks...) {
		member := tx.open.of(ref.Entitlement)
		job := member.editJob(ref.Job)
		if member.abandon(job, ref.Index); !job.Opportunistic() {
			job.setTask(ref.Index, nil)
		}
	}
	for _, ref := range slices.Clone(machine.Volumes) {
		tx.open.of(ref.Entitlement).forget(tx.VolumeOf(ref))
	}

	tx.machines.Delete(id)
	tx.noteDown(id, false)
	delete(tx.open.machines, id)
	tx.released.Set(id, &Released{ID: id, Epoch: machine.Epoch, Down: machine.Down(), Restarting: machine.Restarting})
	tx.ownerChanged(TopicMachine, id)
	tx.ownerChanged(TopicHandoff, id)
	tx.ownerChanged(TopicStanding, id)
	tx.ownerChanged(TopicMachineSet, "")
}
