package shard

import (
	"bytes"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// The commands here are the steps of a move. Each changes one half, and carries what its leader saw of the other.

// Half names one half of a move as a leader saw it. A step is refused if a user or
// another step has changed the half since, so none counts twice.
type Half struct {
	Job      structs.JobID `codec:"job"`
	ID       uint64        `codec:"id"`
	Revision int           `codec:"revision"`
	Sequence int           `codec:"sequence"`
}

// HalfOf names a job that is moving.
func (e *Entitlement) HalfOf(job *Job) Half {
	id := structs.JobID{Entitlement: e.Name, Name: job.Name}
	return Half{Job: id, ID: job.ID, Revision: job.Rollout.Revision, Sequence: job.Move.Sequence}
}

func (h Half) edit(step *fsm.Step, s *State, apply func(*txn, *Job, *Move)) (any, error) {
	if entitlement, job := s.Job(h.Job); job == nil || job.Move == nil || entitlement.HalfOf(job) != h {
		return nil, structs.Errorf(structs.CodeConflict, "job %s has changed since this step of its move was decided", h.Job)
	}

	tx := begin(step, s).of(h.Job.Entitlement)
	job := tx.editJob(h.Job.Name)
	apply(tx, job, job.editMove())
	return nil, nil
}

// OpenMove creates the half that takes, holding no index.
type OpenMove struct {
	Entitlement string `codec:"entitlement"`
	From        string `codec:"from"`
	Move        uint64 `codec:"move"`
	Leg         int    `codec:"leg"`

	// The rest is the giver's. Proven says that the version has had a rollout complete.
	Version        Version   `codec:"version"`
	Proven         bool      `codec:"proven,omitempty"`
	Count          int       `codec:"count"`
	SubmittedCount int       `codec:"submitted_count"`
	CreatedAt      time.Time `codec:"created_at"`
}

// Kind implements fsm.Command.
func (*OpenMove) Kind() string { return "move.open" }

// Apply implements fsm.Command.
func (c *OpenMove) Apply(step *fsm.Step, s *State) (any, error) {
	return write(step, s, c.Entitlement, func(tx *txn) (any, error) {
		version := c.Version
		if err := tx.CheckArrival(version.Spec, c.Count); err != nil {
			return nil, err
		}
		version.Spec.Entitlement = tx.Name
		version.Spec = tx.pinned(version.Spec, nil)
		version.Hash = version.Spec.Hash()

		job := &Job{
			Name: version.Spec.Name, ID: tx.newID(), CreatedAt: c.CreatedAt, Versions: []*Version{&version}, SubmittedCount: c.SubmittedCount,
			Move: &Move{ID: c.Move, Partner: c.From, Leg: c.Leg, Away: bytes.Repeat([]byte{0xff}, (c.Count+7)/8)},
		}
		if c.Proven {
			job.Proven = version.Number
		}

		tx.putJob(job)
		tx.resize(job, c.Count)
		tx.beginRollout(job, true)
		tx.jobEvent("job.moving", job, "is moving in from "+c.From)
		return nil, nil
	})
}

// JoinMove has a half take, in the leg that its partner has begun.
type JoinMove struct {
	Half Half `codec:"half"`
	Leg  int  `codec:"leg"`
}

// Kind implements fsm.Command.
func (*JoinMove) Kind() string { return "move.join" }

// Apply implements fsm.Command.
func (c *JoinMove) Apply(step *fsm.Step, s *State) (any, error) {
	return c.Half.edit(step, s, func(tx *txn, job *Job, move *Move) {
		move.Leg, move.Giving, move.Joined, move.Available = c.Leg, false, false, 0
		tx.beginRollout(job, true)
		tx.jobEvent("job.moving", job, "is moving in from "+move.Partner)
	})
}

// StopHalf passes on a stop or a delete that the other half was given.
type StopHalf struct {
	Half   Half `codec:"half"`
	Delete bool `codec:"delete,omitempty"`
}

// Kind implements fsm.Command.
func (*StopHalf) Kind() string { return "move.stop" }

// Apply implements fsm.Command.
func (c *StopHalf) Apply(step *fsm.Step, s *State) (any, error) {
	return c.Half.edit(step, s, func(tx *txn, job *Job, _ *Move) {
		job.Stopped, job.Deleting = true, job.Deleting || c.Delete
		tx.beginRollout(job, true)
	})
}

// InformGiver tells the giver that its partner takes, and how the tasks there are.
type InformGiver struct {
	Half      Half `codec:"half"`
	Available int  `codec:"available"`
	// Halt, if set, is why the move halts.
	Halt string `codec:"halt,omitempty"`
}

// Kind implements fsm.Command.
func (*InformGiver) Kind() string { return "move.inform" }

// Apply implements fsm.Command.
func (c *InformGiver) Apply(step *fsm.Step, s *State) (any, error) {
	return c.Half.edit(step, s, func(tx *txn, job *Job, move *Move) {
		move.Joined, move.Available = true, c.Available
		if c.Halt != "" {
			tx.endRollout(job, structs.RolloutHalted, c.Halt)
		}
	})
}

// ReleaseTasks has the giver give up those of the indexes that have no placement.
type ReleaseTasks struct {
	Half    Half  `codec:"half"`
	Indexes []int `codec:"indexes"`
}

// Kind implements fsm.Command.
func (*ReleaseTasks) Kind() string { return "move.release" }

// Apply implements fsm.Command.
func (c *ReleaseTasks) Apply(step *fsm.Step, s *State) (any, error) {
	return c.Half.edit(step, s, func(_ *txn, job *Job, move *Move) {
		for _, index := range c.Indexes {
			task := job.Task(index)
			if !job.Holds(index) || task.Placed() {
				continue
			}

			// An outcome stays for the taker to copy, and for this half if the move turns back.
			if move.flip(index); task.Outcome == "" && job.tasks.get(index) != nil {
				job.setTask(index, nil)
			}
		}
	})
}

// TakeTasks has the taker hold indexes that the giver has released.
type TakeTasks struct {
	Half  Half    `codec:"half"`
	Tasks []Taken `codec:"tasks"`
	// LastID is the giver's. The taker goes on above it, so that fencing numbers rise whatever the clocks say.
	LastID uint64 `codec:"last_id,omitempty"`
}

// Taken is one index. That of finished batch work comes with how it ended.
type Taken struct {
	Index    int               `codec:"index"`
	Outcome  structs.TaskState `codec:"outcome,omitempty"`
	Failures int               `codec:"failures,omitempty"`
	Last     *Ended            `codec:"last,omitempty"`
}

// Kind implements fsm.Command.
func (*TakeTasks) Kind() string { return "move.take" }

// Apply implements fsm.Command.
func (c *TakeTasks) Apply(step *fsm.Step, s *State) (any, error) {
	return c.Half.edit(step, s, func(tx *txn, job *Job, move *Move) {
		tx.LastID = max(tx.LastID, c.LastID)
		for _, taken := range c.Tasks {
			if taken.Index < 0 || taken.Index >= job.Count || job.Holds(taken.Index) {
				continue
			}

			// A service's task has a record from now on, so that its deadline runs from its own arrival.
			move.flip(taken.Index)
			if taken.Outcome != "" || job.Type() == structs.JobService {
				job.setTask(taken.Index, &Task{
					Version: job.Newest().Number, UnavailableSince: step.Now, Outcome: taken.Outcome, Failures: taken.Failures, Last: taken.Last,
				})
			}
		}
	})
}

// EndMove makes a half that holds every index a whole job again, or removes one that holds none.
type EndMove struct {
	Half   Half `codec:"half"`
	Remove bool `codec:"remove,omitempty"`
	// Refusal, if set, is why the move could not begin.
	Refusal string `codec:"refusal,omitempty"`
}

// Kind implements fsm.Command.
func (*EndMove) Kind() string { return "move.end" }

// Apply implements fsm.Command.
func (c *EndMove) Apply(step *fsm.Step, s *State) (any, error) {
	return c.Half.edit(step, s, func(tx *txn, job *Job, move *Move) {
		switch {
		case c.Remove && move.Held == 0:
			tx.removeJob(job)
			tx.followWithStep(job)
			tx.jobEvent("job.moved", job, "has left for "+move.Partner)
		case c.Remove || move.Held < job.Count:
		case c.Refusal != "":
			job.Move = nil
			tx.jobEvent("job.stayed", job, "cannot move to "+move.Partner+": "+c.Refusal)
		default:
			job.Move = nil
			tx.jobEvent("job.moved", job, "has arrived from "+move.Partner)
		}
	})
}
