package simtest

import (
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

var markTwoProcesses = newMark("a task runs twice, because a machine that was given up still runs it")

// watchHolders checks that a task has one placement and one process. The only excuse for a
// second process is that it is on another machine, and that one of the two was given up.
func watchHolders(v invariant) {
	v.on.changed.add(func(c *change) {
		for _, held := range c.begun {
			v.checkListedOnce(c.after, held)
		}

		for _, held := range c.ended {
			for r := range v.machine(held.record.Placement.Machine).processes() {
				if stayOf(r.Key) == held.stay && !v.ledger.of(r).givenUp {
					v.fail("%s was reported as over, and its process still runs", held.stay)
				}
			}
		}
	})

	v.on.started.add(func(started *run) {
		for _, other := range v.processes() {
			if other == started || other.Key.Task != started.Key.Task {
				continue
			}

			if other.machine == started.machine || !v.ledger.of(other).givenUp && !v.ledger.of(started).givenUp {
				v.fail("%v starts on %s while %v runs on %s",
					started.Key, started.machine.name, other.Key, other.machine.name)
			}
			v.mark(markTwoProcesses)
		}
	})
}

func (v invariant) checkListedOnce(e *shard.Entitlement, held holder) {
	var listed []string
	for machine := range e.Machines() {
		for _, ref := range machine.Tasks {
			switch {
			case ref.Entitlement != e.Name || ref.Job != held.task.Job:
			case ref.Index == held.task.Index:
				listed = append(listed, machine.ID)
			case typeOf(held.job) == structs.JobSystem && machine.ID == held.record.Placement.Machine:
				v.fail("%s is a second task of a system job on %s", held.stay, machine.Name)
			}
		}
	}

	if !slices.Equal(listed, []string{held.record.Placement.Machine}) {
		v.fail("%s is placed on %s, and held by %v", held.stay, held.record.Placement.Machine, listed)
	}
}
