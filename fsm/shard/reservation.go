package shard

import (
	"slices"

	"github.com/twine/twine/structs"
)

// Reservation is a placement that an application scheduler has committed, and that waits for its victims to exit.
// The shard's leader takes those through the gate, keeps the room, and then places the task.
type Reservation struct {
	Task structs.TaskID `codec:"task"`
	// Basis and After void it once the job or the task has changed.
	Basis    Basis            `codec:"basis"`
	After    uint64           `codec:"after"`
	Version  int              `codec:"version"`
	Machine  string           `codec:"machine"`
	Borrowed bool             `codec:"borrowed,omitempty"`
	Victims  []structs.Victim `codec:"victims"`
}

// Basis is what must not change in a job between the choice of a task's version and its placement.
type Basis struct {
	_struct bool `codec:",toarray"` //nolint:unused // The codec reads the tag.

	ID     uint64
	Newest int
	Halted bool
}

// Basis returns the job's, as it is.
func (j *Job) Basis() Basis {
	return Basis{ID: j.ID, Newest: j.Newest().Number, Halted: j.Rollout.State == structs.RolloutHalted}
}

// Stands reports whether the reservation's task still waits for that machine.
func (e *Entitlement) Stands(r *Reservation) bool {
	member, job := e.state.Job(r.Task.JobID())
	if job == nil || job.Basis() != r.Basis || !job.Delegated() || job.Suspended || !job.Wants(r.Task.Index) || e.Machine(r.Machine) == nil {
		return false
	}

	task := job.Task(r.Task.Index)
	newest, _ := task.NewestPlacement()
	return newest == r.After && member.Unhoused(task) && job.Version(r.Version) != nil
}

// ReservationsOf returns those of a job by index, whether or not they stand.
func (e *Entitlement) ReservationsOf(job *Job) (found map[int]*Reservation) {
	for i := range e.Owner.Reservations {
		if r := &e.Owner.Reservations[i]; r.Task.Job == job.Name && r.Task.Entitlement == e.Name {
			if found == nil {
				found = map[int]*Reservation{}
			}
			found[r.Task.Index] = r
		}
	}
	return found
}

// Remains returns a victim's entitlement and job, or nils if it is none of the family's or its placement has ended.
func (e *Entitlement) Remains(victim structs.Victim) (*Entitlement, *Job) {
	member, job := e.state.Job(victim.JobID())
	if job == nil || member.Owner.Name != e.Owner.Name {
		return nil, nil
	}
	if task := job.Task(victim.Index); !task.Placed() || task.Placement.ID != victim.Placement {
		return nil, nil
	}
	return member, job
}

// Preemptible reports whether a task that is placed can be made to give up its room.
func (j *Job) Preemptible(task *Task) bool {
	return j.Type() != structs.JobSystem && !task.Placement.Unconfirmed && !task.KeepsPlace()
}

// settle ends the reservations of a job's tasks, and returns how many there were.
func (tx *txn) settle(job *Job, indexes []int) int {
	if len(indexes) == 0 {
		return 0
	}

	before := len(tx.Owner.Reservations)
	tx.Owner.Reservations = slices.DeleteFunc(slices.Clone(tx.Owner.Reservations), func(r Reservation) bool {
		return r.Task.Job == job.Name && r.Task.Entitlement == tx.Name && slices.Contains(indexes, r.Task.Index)
	})
	return before - len(tx.Owner.Reservations)
}
