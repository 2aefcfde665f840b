package shard

import (
	"fmt"
	"iter"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// Renewals are not logged. The leader times them, and logs only that leases have ended or have another holder.

// Leases is what the shard stores about the leases of a machine's tasks.
type Leases struct {
	// Holder is the one agent, in one boot, that may renew them. Turn rises with each holder.
	Holder string `codec:"holder,omitempty"`
	Turn   uint64 `codec:"turn,omitempty"`
	// Ended says, while the machine is down, that every lease of up to this length has run out.
	Ended structs.Duration `codec:"ended,omitempty"`
}

// Leased reports whether a task that is placed on the machine may still run there by a lease.
// Such a task is given up for no reason at all: only its agent's word or EndLeases ends its placement.
func (j *Job) Leased(task *Task, machine *Machine) bool {
	return task.Placed() && j.SpecOf(task).Lease > machine.Leases.Ended
}

// LeasesOn yields the tasks on the machine that have a lease, each with its length.
func (e *Entitlement) LeasesOn(machine *Machine) iter.Seq2[structs.TaskID, structs.Duration] {
	return func(yield func(structs.TaskID, structs.Duration) bool) {
		for _, ref := range machine.Tasks {
			job := e.JobOf(ref)
			if lease := job.SpecOf(job.Task(ref.Index)).Lease; lease > 0 && !yield(ref, lease) {
				return
			}
		}
	}
}

// EndLeases records that leases on machines that are down have run out.
type EndLeases struct {
	Machines []EndedLeases `codec:"machines"`
}

// EndedLeases is about one absence of a machine, which Epoch and Comebacks name: once it is back, it renews again.
type EndedLeases struct {
	Machine   string           `codec:"machine"`
	Epoch     uint64           `codec:"epoch"`
	Comebacks uint64           `codec:"comebacks"`
	Length    structs.Duration `codec:"length"`
}

// Kind implements fsm.Command.
func (*EndLeases) Kind() string { return "lease.end" }

// Apply implements fsm.Command.
func (c *EndLeases) Apply(step *fsm.Step, s *State) (any, error) {
	open := begin(step, s)
	for _, ended := range c.Machines {
		owner, old := s.Machine(ended.Machine)
		if old != nil && old.Down() && old.Epoch == ended.Epoch && old.Comebacks == ended.Comebacks && ended.Length > old.Leases.Ended {
			open.of(owner.Name).endLeases(old.ID, ended.Length)
		}
	}
	return nil, nil
}

func (tx *txn) endLeases(id string, length structs.Duration) {
	machine := tx.editMachine(id)
	for ref, lease := range tx.LeasesOn(machine) {
		task := *tx.JobOf(ref).Task(ref.Index)
		if lease <= machine.Leases.Ended || lease > length || task.Parked() {
			continue
		}

		// Any other task of a down machine may still serve, and so may stay an endpoint.
		member := tx.open.of(ref.Entitlement)
		job := member.editJob(ref.Job)
		task.Placement.Run.Healthy = false
		job.setTask(ref.Index, &task)
		member.taskEvent("task.lease_ended", job, ref.Index, id, fmt.Sprintf("no longer runs: its lease of %s has ended", lease))
	}

	machine.Leases.Ended = length
	tx.standingChanged(machine)
}

// PassLeases gives a machine's leases to another holder, unless they have been passed since the Turn.
type PassLeases struct {
	Machine string `codec:"machine"`
	Epoch   uint64 `codec:"epoch"`
	Turn    uint64 `codec:"turn"`
	Holder  string `codec:"holder"`
}

// Kind implements fsm.Command.
func (*PassLeases) Kind() string { return "lease.pass" }

// Apply implements fsm.Command.
func (c *PassLeases) Apply(step *fsm.Step, s *State) (any, error) {
	if owner, old := s.Machine(c.Machine); old != nil && old.Epoch == c.Epoch && old.Leases.Turn == c.Turn {
		leases := &begin(step, s).of(owner.Name).editMachine(c.Machine).Leases
		leases.Holder, leases.Turn = c.Holder, c.Turn+1
	}
	return nil, nil
}
