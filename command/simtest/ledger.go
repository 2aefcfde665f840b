package simtest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// ledger is the history of every placement, taken from the committed states alone.
type ledger struct {
	w *world
	// shards has the newest state of each, and state what they hold together.
	shards map[*group]*shard.State
	state  holdings
	pool   *root.State
	stays  map[stay]*history
}

// stay names one placement of one task.
type stay struct {
	task      structs.TaskID
	placement uint64
}

func stayOf(key reconcile.Key) stay { return stay{task: key.Task, placement: key.Run.Placement} }

func (s stay) String() string { return fmt.Sprintf("%s placement %d", s.task, s.placement) }

// history has the serials of what became of a placement, or 0 for what has not.
type history struct {
	job   uint64
	batch bool
	// owner is the entitlement that held the machine.
	owner string
	// placed is its start, stopped is that of its operation, and ended is its end.
	placed, stopped, ended uint64
	// givenUp says that it ended without its machine's word.
	givenUp bool
}

// change is what one entry did to one entitlement. One that thaws is compared with what was frozen, in whichever shard.
type change struct {
	entry         *entry
	before, after *shard.Entitlement
	// begun, stopping and ended are the placements that it made, told to stop and removed. Begun are as
	// they are after the entry, and the others as they were before it.
	begun, stopping, ended []holder
}

// holder is a task that is placed.
type holder struct {
	stay

	member *shard.Entitlement
	job    *shard.Job
	record *shard.Task
}

// nobody is an entitlement before it exists.
var nobody = &shard.Entitlement{Account: &shard.Account{}, MachineSet: &shard.MachineSet{}}

func newLedger(w *world) *ledger {
	l := &ledger{w: w, shards: map[*group]*shard.State{}, pool: &root.State{}, stays: map[stay]*history{}}
	for _, g := range w.shards {
		l.shards[g] = &shard.State{}
	}
	w.on.committed.add(l.note)
	return l
}

func (l *ledger) note(committed *entry) {
	state, ofShard := committed.state.(*shard.State)
	if !ofShard {
		before, _ := committed.before.(*root.State)
		l.pool, _ = committed.state.(*root.State)
		l.noteRootMoves(before, l.pool)
		return
	}

	before, _ := committed.before.(*shard.State)
	earlier := l.state
	l.shards[committed.group], l.state = state, earlier.after(before, state)

	for after := range state.Entitlements() {
		c := &change{entry: committed, after: after}
		c.before = cmp.Or(before.Entitlement(after.Name), earlier.withID(after.Name, after.ID), nobody)
		if c.before.Account == after.Account && c.before.Owner == after.Owner {
			continue
		}

		l.compare(c)
		l.noteShardMoves(c)
		l.w.on.changed.fire(c)
	}
}

func (l *ledger) compare(c *change) {
	serial := c.entry.serial

	for old := range holders(c.before) {
		switch now, past := old.in(c.after), l.stays[old.stay]; {
		case now == nil:
			past.ended, past.givenUp = serial, !reportedFinal(c.entry, old) && !isParked(old.record)
			c.ended = append(c.ended, old)
		case toldToStop(now) && !toldToStop(old.record):
			past.stopped = serial
			c.stopping = append(c.stopping, old)
		}
	}

	for held := range holders(c.after) {
		if held.in(c.before) == nil {
			l.stays[held.stay] = &history{job: held.job.ID, batch: typeOf(held.job) == structs.JobBatch, owner: c.after.Owner.Name, placed: serial}
			c.begun = append(c.begun, held)
		}
	}
}

func reportedFinal(committed *entry, held holder) bool {
	command, ok := committed.command.(*shard.RecordReports)
	return ok && slices.ContainsFunc(command.Reports, func(report shard.Report) bool {
		return report.Final && report.Placement == held.placement && report.Machine == held.record.Placement.Machine
	})
}

func (l *ledger) of(r *run) *history { return l.stays[stayOf(r.Key)] }

// jobTask names a task of one job, and not of a later job of the same name.
type jobTask struct {
	entitlement string
	job         uint64
	index       int
}

func (l *ledger) taskOf(r *run) jobTask {
	return jobTask{entitlement: r.Key.Task.Entitlement, job: l.of(r).job, index: r.Key.Task.Index}
}
