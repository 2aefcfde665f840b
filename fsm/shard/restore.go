package shard

import (
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// The commands here bring a state that was restored from a snapshot in line with what agents report.

// BeginRestore takes every task to be unconfirmed until its agent reports it.
type BeginRestore struct{}

// Kind implements fsm.Command.
func (*BeginRestore) Kind() string { return "restore.begin" }

// Apply implements fsm.Command.
func (*BeginRestore) Apply(step *fsm.Step, s *State) (any, error) {
	open := begin(step, s)
	for _, member := range slices.Collect(s.Entitlements()) {
		tx := open.of(member.Name)
		for _, machine := range slices.Collect(tx.set.Machines()) {
			tx.editMachine(machine.ID).Comebacks++ // As after any absence, its next set asks for every report again.
		}

		// An instance that has outlived the servers knows of commits that this state lacks, and must start anew.
		for _, record := range tx.Schedulers {
			if record.Active {
				tx.setActive(record, false)
			}
		}

		for _, old := range slices.Collect(tx.Jobs()) {
			job := tx.editJob(old.Name)
			for index, placed := range old.Tasks() {
				if task := *placed; task.Placed() && !task.Parked() {
					task.Placement.Unconfirmed = true
					tx.replaceTask(job, index, &task)
				}
			}
		}
	}
	return nil, nil
}

// Disown ends placements that ended after the snapshot, and releases machines that have since changed hands.
type Disown struct {
	Tasks []Disowned `codec:"tasks,omitempty"`
	// Machines are skipped unless nothing is left on them.
	Machines []string `codec:"machines,omitempty"`
}

// Disowned is a placement that its agent lacks or, if Successor is set, that a newer one has replaced.
type Disowned struct {
	Task      structs.TaskID `codec:"task"`
	Placement uint64         `codec:"placement"`
	Successor uint64         `codec:"successor,omitempty"`
}

// Kind implements fsm.Command.
func (*Disown) Kind() string { return "restore.disown" }

// Apply implements fsm.Command.
func (c *Disown) Apply(step *fsm.Step, s *State) (any, error) {
	open := begin(step, s)
	for _, gone := range c.Tasks {
		if _, job := s.Job(gone.Task.JobID()); job != nil {
			open.of(gone.Task.Entitlement).disown(gone)
		}
	}

	for _, id := range c.Machines {
		if owner, machine := s.Machine(id); machine != nil && len(machine.Tasks)+len(machine.Volumes) == 0 {
			open.of(owner.Name).release(machine)
		}
	}
	return nil, nil
}

func (tx *txn) disown(gone Disowned) {
	job := tx.editJob(gone.Task.Job)
	task, ok := job.placed(Target{Index: gone.Task.Index, Placement: gone.Placement})
	if !ok || (!task.Placement.Unconfirmed && gone.Successor <= gone.Placement) {
		return
	}

	run := &task.Placement.Run
	run.State, run.Exit = structs.TaskUnknown, &structs.Exit{Cause: structs.ExitLost, Message: "ended after the snapshot", Time: tx.step.Now}
	tx.taskEvent("task.lost", job, gone.Task.Index, task.Placement.Machine, "has ended since the snapshot")
	tx.unplace(job, gone.Task.Index, &task, false)
}
