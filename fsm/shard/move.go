package shard

import (
	"fmt"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// Move makes a job one half of a job that is on its way between two entitlements. Each index is
// held by one half or, between a release and a take, by neither. No command touches both halves.
//
// Within a leg the giver's set only shrinks, and the taker takes only what it has seen missing
// from that set. A half stops taking before its partner starts to, so no index is ever held twice.
// A stored Move is never changed, only replaced.
type Move struct {
	// ID is the same in both halves, and Partner is the other's entitlement.
	ID      uint64 `codec:"id"`
	Partner string `codec:"partner"`
	// Leg rises when a user resumes the move or turns it back. That is stored in the half that is to give.
	Leg    int  `codec:"leg"`
	Giving bool `codec:"giving,omitempty"`
	// Sequence counts the steps that this half has taken.
	Sequence int `codec:"sequence,omitempty"`

	// Joined tells a giver that its partner takes in this leg. Available counts the tasks that are available there.
	Joined    bool `codec:"joined,omitempty"`
	Available int  `codec:"available,omitempty"`

	// Away has a bit for each index that this half does not hold, and Held counts the others.
	Away []byte `codec:"away"`
	Held int    `codec:"held"`
}

// Holds reports whether the index is not one that a move has put elsewhere.
func (j *Job) Holds(index int) bool {
	return j.Move == nil || (index >= 0 && index < j.Count && j.Move.Away[index/8]&(1<<(index%8)) == 0)
}

// HeldCount returns how many of the job's indexes it holds.
func (j *Job) HeldCount() int {
	if j.Move == nil {
		return j.Count
	}
	return j.Move.Held
}

// Leaving reports whether the job is giving its tasks up. While its move is halted, it keeps those that it has.
func (j *Job) Leaving() bool {
	return j.Move != nil && j.Move.Joined && j.Rollout.State != structs.RolloutHalted
}

// MovesOut reports whether a task that is placed is to be stopped for a move. Batch work finishes where it runs.
func (j *Job) MovesOut(task *Task) bool {
	return j.Leaving() && (j.Type() != structs.JobBatch || task.Placement.Unconfirmed)
}

// MoveStatus returns how far the job's move has come, or nil.
func (e *Entitlement) MoveStatus(job *Job) *structs.JobMove {
	switch move := job.Move; {
	case move == nil:
		return nil
	case move.Giving:
		return &structs.JobMove{From: e.Name, To: move.Partner, Count: job.Count, Moved: job.Count - move.Held}
	default:
		return &structs.JobMove{From: move.Partner, To: e.Name, Count: job.Count, Moved: move.Held}
	}
}

// checkSettled refuses a change to a job that is moving, since its halves must stay alike.
func (e *Entitlement) checkSettled(job *Job) error {
	move := e.MoveStatus(job)
	if move == nil {
		return nil
	}
	return structs.Errorf(structs.CodeConflict,
		"job %s is moving from %s to %s: let that finish, turn it back with `twine job move %s/%s -to %s`, or stop the job",
		job.Name, move.From, move.To, move.To, job.Name, move.From)
}

// editMove returns the command's own copy of the job's move. The job must be the command's own.
func (j *Job) editMove() *Move {
	move := *j.Move
	move.Away, move.Sequence = slices.Clone(move.Away), move.Sequence+1
	j.Move = &move
	return &move
}

// flip has the half give up an index that it holds, or hold one that it does not.
func (m *Move) flip(index int) {
	bit := byte(1) << (index % 8)
	if m.Away[index/8] ^= bit; m.Away[index/8]&bit == 0 {
		m.Held++
	} else {
		m.Held--
	}
}

// MoveJob begins to move a job. Of one that is moving, it has this half give: that
// resumes a halted move, or turns it back. It answers with a structs.JobChange.
type MoveJob struct {
	Job structs.JobID `codec:"job"`
	To  string        `codec:"to"`
	// Checked is set for a caller who is no admin. A move then begins only with the spec that was found to be allowed there.
	Checked *structs.SpecHash `codec:"checked,omitempty"`
}

// Kind implements fsm.Command.
func (*MoveJob) Kind() string { return "job.move" }

// Apply implements fsm.Command.
func (c *MoveJob) Apply(step *fsm.Step, s *State) (any, error) {
	return writeJob(step, s, c.Job, func(tx *txn, job *Job) (any, error) {
		if err := tx.CheckDeparture(job, c.To); err != nil {
			return nil, err
		}

		if job.Move == nil && c.Checked != nil && *c.Checked != job.Newest().Hash {
			return nil, structs.Errorf(structs.CodeConflict, "job %s has just been changed: try again", c.Job)
		}

		if job.Move == nil {
			job.Move = &Move{ID: tx.newID(), Partner: c.To, Away: make([]byte, (job.Count+7)/8), Held: job.Count}
		} else if job.Move.Giving && job.Rollout.State != structs.RolloutHalted {
			return tx.beginRollout(job, false), nil
		}

		move := job.editMove()
		move.Leg, move.Giving, move.Joined, move.Available = move.Leg+1, true, false, 0
		tx.jobEvent("job.moving", job, "is moving to "+c.To)
		return tx.beginRollout(job, true), nil
	})
}

// CheckDeparture says why a job cannot leave for the named entitlement. Servers ask before the log, and the shard again.
func (e *Entitlement) CheckDeparture(job *Job, to string) error {
	refuse := func(format string, args ...any) error {
		return structs.Errorf(structs.CodeConflict, "job %s/%s %s", e.Name, job.Name, fmt.Sprintf(format, args...))
	}

	switch {
	case job.Deleting:
		return refuse("is being deleted")
	case job.Move != nil && job.Move.Partner == to:
		return nil
	case job.Move != nil:
		return e.checkSettled(job)
	case to == e.Name:
		return refuse("is in that entitlement already")
	case job.Type() == structs.JobSystem:
		return refuse("is a system job, whose tasks belong to the machines of %s: run it in %s, and delete it here", e.Name, to)
	case len(job.Newest().Spec.Volumes)+len(e.volumesUnder(job.Name+"/")) > 0:
		return refuse("has volumes, which stay with their machines: run it in %s, copy its data, and delete it here", to)
	case job.Newest().Spec.Schedule != nil:
		return refuse("has a schedule, and so no tasks to roll: delete it here, and run it in %s", to)
	case job.Preparing():
		return refuse("has a version whose %s: let that pass, or revert the job", job.Newest().Unprepared())
	case job.Suspended:
		return refuse("is suspended: resume it first")
	case job.OnTrial():
		return refuse("has a version that is at its canaries: promote or revert it first")
	case job.Newest().Spec.Gang && !job.Stopped:
		return refuse("is a gang, which cannot move a few tasks at a time: stop it, move it, and restart it")
	}

	for index, task := range job.Tasks() {
		if task.Placed() && (index >= job.Count || (!job.Stopped && !job.IsCurrent(task))) {
			return refuse("has a rollout that has yet to stop task %d: let that finish, or run the version that worked", index)
		}
	}
	return nil
}

// CheckArrival says why the entitlement cannot take in a job of the size.
func (e *Entitlement) CheckArrival(spec structs.Job, count int) error {
	if e.Job(spec.Name) != nil {
		return structs.Errorf(structs.CodeConflict, "entitlement %s has a job named %s already: delete that one first", e.Name, spec.Name)
	}

	if lacking := e.lacking(&new(e.pinned(spec, nil)).TaskSpec); len(lacking) > 0 {
		return structs.Errorf(structs.CodeConflict, "the job needs secret %s: first run `twine secret put %s/%[1]s`", lacking[0], e.Name)
	}

	spec.Entitlement, spec.Count = e.Name, &count
	return e.CheckSubmit([]structs.Job{spec})
}
