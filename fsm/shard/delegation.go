package shard

import (
	"slices"
	"time"

	"github.com/twine/twine/structs"
)

// Scheduler returns the name of the scheduler that has charge of the job now.
func (j *Job) Scheduler() string {
	switch named := j.Newest().Spec.Scheduler; {
	case named == nil:
		return structs.BuiltInScheduler
	case named.Fallback != "" && j.FellBackFrom == named.Name:
		return named.Fallback
	default:
		return named.Name
	}
}

// Delegated reports whether an application scheduler has charge of the job.
func (j *Job) Delegated() bool { return j.Scheduler() != structs.BuiltInScheduler }

// Names reports whether the scheduler is the job's, or its fallback.
func (j *Job) Names(scheduler string) bool {
	named := j.Newest().Spec.Scheduler
	return named != nil && (named.Name == scheduler || named.Fallback == scheduler)
}

// Unattended reports whether the scheduler that has charge of the job is away, so that a task which stopped would stay down.
func (a *Account) Unattended(job *Job) bool {
	return job.Delegated() && !a.Scheduler(job.Scheduler()).Active
}

// FallsBackAt returns when the job goes to its fallback if its scheduler stays away, or the zero time.
func (a *Account) FallsBackAt(job *Job) time.Time {
	newest := job.Newest()
	named := newest.Spec.Scheduler
	if named == nil || named.Fallback == "" || job.FellBackFrom == named.Name || job.Stopped {
		return time.Time{}
	}

	record := a.Scheduler(named.Name)
	if record.Active {
		return time.Time{}
	}
	return slices.MaxFunc([]time.Time{record.Since, newest.CreatedAt}, time.Time.Compare).Add(named.FallbackAfter.Std())
}

func (tx *txn) fallBack(job *Job) bool {
	if at := tx.FallsBackAt(job); at.IsZero() || tx.step.Now.Before(at) {
		return false
	}

	named := job.Newest().Spec.Scheduler
	job.FellBackFrom = named.Name
	tx.jobEvent("job.fell_back", job, "goes to scheduler "+named.Fallback+", since "+named.Name+" is away")
	return true
}

// NeedsChoice reports whether a task needs a machine for the version, and may have any. One that has volumes
// somewhere has no choice, and so needs no scheduler. It may still have to wait for its RetryAt.
func (e *Entitlement) NeedsChoice(job *Job, index int, version *Version, now time.Time) bool {
	task := job.Task(index)
	if job.Suspended || !job.Wants(index) || !e.Unhoused(task) || !version.MayRun(task) || e.Home(job, version, index) != nil {
		return false
	}
	return !task.Placed() || (task.Operation != nil && !e.Withholds(job, task, now))
}

// Reservation is a placement that an application scheduler has committed, and that waits for its victims to exit.
// The shard's leader takes those through the gate, keeps the room, and then places the task.
type Reservation struct {
	Task TaskRef `codec:"task"`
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
