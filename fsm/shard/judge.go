package shard

import (
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// JudgeMachines records which machines are down. It stops and moves nothing: a
// down machine keeps its placements until each is replaced, so that one that
// returns in time keeps its tasks.
type JudgeMachines struct {
	Verdicts []fsm.Verdict `codec:"verdicts"`
}

// Kind implements fsm.Command.
func (*JudgeMachines) Kind() string { return "machine.judge" }

// Apply implements fsm.Command.
func (c *JudgeMachines) Apply(step *fsm.Step, s *State) (any, error) {
	open := begin(step, s)
	for _, verdict := range c.Verdicts {
		entitlement, machine := s.Machine(verdict.Machine)
		if machine == nil {
			continue
		}

		switch tx := open.of(entitlement.Name); {
		case !verdict.Down && !machine.Down():
			tx.markRestarting(machine.ID, verdict.Restarting)
		case verdict.Down && !machine.Down():
			tx.markDown(verdict)
		case verdict.Down && machine.Held && !verdict.Held:
			tx.endHold(machine.ID)
		case !verdict.Down && !verdict.Restarting:
			tx.markUp(verdict)
		}
	}
	return nil, nil
}

func (tx *txn) markDown(verdict fsm.Verdict) {
	machine := tx.editMachine(verdict.Machine)
	tx.keepTasks(machine)
	tx.rejudge(machine, func() { machine.DownSince, machine.Held, machine.Restarting = tx.step.Now, verdict.Held, false })
	tx.standingChanged(machine)
	tx.event(verdict.Event(machine.Name))

	for _, ref := range machine.Tasks {
		member := tx.open.of(ref.Entitlement)
		job := member.editJob(ref.Job)
		task := *job.Task(ref.Index)
		task.Placement.Unconfirmed = !task.Parked()
		member.replaceTask(job, ref.Index, &task)
	}
}

func (tx *txn) markRestarting(id string, leaving bool) {
	if tx.Machine(id).Restarting == leaving {
		return
	}

	machine := tx.editMachine(id)
	machine.Restarting = leaving
	tx.standingChanged(machine)

	what := "has its agent back"
	if leaving {
		what = "has had its agent stopped, and takes no new tasks until that is back"
	}
	tx.event(structs.Event{Type: "machine.updated", Machine: machine.Name, Message: "machine " + machine.Name + " " + what})
}

func (tx *txn) markUp(verdict fsm.Verdict) {
	machine := tx.editMachine(verdict.Machine)
	machine.WasHeld = machine.Held
	tx.rejudge(machine, func() { machine.DownSince, machine.Held = time.Time{}, false })
	tx.unkeepTasks(machine)
	machine.Comebacks++
	machine.Leases.Ended = 0
	tx.standingChanged(machine)
	tx.ownerChanged(TopicAssignments, machine.ID)
	tx.event(verdict.Event(machine.Name))
}

func (tx *txn) endHold(id string) {
	machine := tx.editMachine(id)
	tx.rejudge(machine, func() { machine.Held = false })
	tx.standingChanged(machine)
	tx.event(structs.Event{
		Type:    "machine.resumed",
		Machine: machine.Name,
		Message: "machine " + machine.Name + " is still down, and its tasks will be replaced",
	})
}

// rejudge makes a change to whether the machine is lost.
func (tx *txn) rejudge(machine *Machine, change func()) {
	tx.recharge(machine, change)
	tx.ownerChanged(TopicHandoff, machine.ID)
}

func (tx *txn) standingChanged(machine *Machine) {
	machine.refreshRoom()
	tx.noteDown(machine.ID, machine.Down())
	tx.ownerChanged(TopicMachineSet, "")
	tx.ownerChanged(TopicStanding, machine.ID)
	for _, ref := range machine.Tasks {
		tx.step.Changed(fsm.Change{Topic: TopicJob, Entitlement: ref.Entitlement, Name: ref.Job})
	}
}

// Resume lets the tasks of an entitlement's held machines be replaced. It answers
// with the machines' names.
type Resume struct {
	Entitlement string `codec:"entitlement"`
}

// Kind implements fsm.Command.
func (*Resume) Kind() string { return "machine.resume" }

// Apply implements fsm.Command.
func (c *Resume) Apply(step *fsm.Step, s *State) (any, error) {
	return write(step, s, c.Entitlement, func(tx *txn) (any, error) {
		var names []string
		for _, machine := range slices.Collect(tx.Machines()) {
			if machine.Held && !tx.IsChild() {
				tx.endHold(machine.ID)
				names = append(names, machine.Name)
			}
		}
		return names, nil
	})
}
