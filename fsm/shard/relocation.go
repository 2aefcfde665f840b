package shard

import (
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// Relocation is a wish that a task were elsewhere. It gives the task an operation, and then steers its next placement.
type Relocation struct {
	Cause structs.Cause `codec:"cause"`
	// To is the id of the machine to go to, or else OutOf is the path of the power domain to leave.
	To    string `codec:"to,omitempty"`
	OutOf string `codec:"out_of,omitempty"`
	// Until is when the wish lapses.
	Until time.Time `codec:"until"`
}

// Stands reports whether there is a wish, and it has not lapsed.
func (r *Relocation) Stands(now time.Time) bool { return r != nil && now.Before(r.Until) }

// Allows reports whether a machine is where the task is to go.
func (r *Relocation) Allows(id string, facts *structs.Facts) bool {
	if r.To != "" {
		return id == r.To
	}
	return !facts.Topology.In(r.OutOf)
}

// Movable reports whether a task could start elsewhere with nothing lost but its process, and is not wanted for anything else.
func (e *Entitlement) Movable(job *Job, index int) bool {
	task, spec := job.Task(index), &job.Newest().Spec
	return spec.Type == structs.JobService && !spec.Gang && !spec.Opportunistic && !job.Suspended && job.Move == nil && job.Wants(index) &&
		!job.Delegated() && job.Rollout.State == structs.RolloutComplete && task.Healthy() && task.Operation == nil &&
		len(task.Placement.Volumes) == 0 && !e.Machine(task.Placement.Machine).Room.Down
}

// Relocate asks for tasks of one family to move or stop. One that has changed meanwhile is skipped.
type Relocate struct {
	Tasks []Relocating `codec:"tasks"`
	// Lasts is how long the wishes stand.
	Lasts structs.Duration `codec:"lasts"`
}

// Relocating is the wish for one placement.
type Relocating struct {
	Task       structs.TaskID `codec:"task"`
	Placement  uint64         `codec:"placement"`
	Relocation Relocation     `codec:"relocation"`
}

// Kind implements fsm.Command.
func (*Relocate) Kind() string { return "task.relocate" }

// Apply implements fsm.Command.
func (c *Relocate) Apply(step *fsm.Step, s *State) (any, error) {
	open := begin(step, s)
	for _, wish := range c.Tasks {
		member, job := s.Job(wish.Task.JobID())
		if job == nil {
			continue
		}
		task, placed := job.placed(Target{Index: wish.Task.Index, Placement: wish.Placement})
		if !placed || task.Stopping() || (wish.Relocation.Cause.Relocates() && !member.Movable(job, wish.Task.Index)) {
			continue
		}
		if old := task.Placement.Relocation; old.Stands(step.Now) && (old.Cause == wish.Relocation.Cause || !old.Cause.Relocates()) {
			continue
		}

		wish.Relocation.Until = step.Now.Add(c.Lasts.Std())
		task.Placement.Relocation = &wish.Relocation
		open.of(member.Name).editJob(job.Name).setTask(wish.Task.Index, &task)
	}
	return nil, nil
}

// SuggestRebalance makes an event of what the rebalancer would gain.
type SuggestRebalance struct {
	Entitlement string `codec:"entitlement"`
	Summary     string `codec:"summary"`
}

// Kind implements fsm.Command.
func (*SuggestRebalance) Kind() string { return "rebalance.suggest" }

// Apply implements fsm.Command.
func (c *SuggestRebalance) Apply(step *fsm.Step, s *State) (any, error) {
	if tx := begin(step, s).of(c.Entitlement); tx != nil {
		message := "in " + tx.Name + ", " + c.Summary + "; see `twine entitlement rebalance " + tx.Name + "`"
		tx.event(structs.Event{Type: "rebalance.suggested", Message: message})
	}
	return nil, nil
}
