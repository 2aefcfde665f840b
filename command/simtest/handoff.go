package simtest

import (
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// handOffStep is one of the stored steps that move a machine.
type handOffStep string

const (
	stepClaim        handOffStep = "root grants a free machine"
	stepAdopt        handOffStep = "the shard adopts a machine"
	stepRecall       handOffStep = "root recalls a machine"
	stepNotice       handOffStep = "the shard adopts a recall"
	stepDrain        handOffStep = "a recall stops a task"
	stepShardRelease handOffStep = "the shard releases a machine"
	stepRootRelease  handOffStep = "root takes a machine back"
	stepRegrant      handOffStep = "root passes a recalled machine on"
	stepForget       handOffStep = "the shard forgets a release"
)

var handOffSteps = []handOffStep{
	stepClaim, stepAdopt, stepRecall, stepNotice, stepDrain, stepShardRelease, stepRootRelease, stepRegrant, stepForget,
}

// move is a step that has just been committed for a machine.
type move struct {
	step    handOffStep
	machine *machine
}

func (l *ledger) noteRootMoves(before, after *root.State) {
	for _, m := range l.w.machines {
		var step handOffStep
		switch old, now := before.Machines.Get(m.id), after.Machines.Get(m.id); {
		case old == nil || old == now:
		case now == nil:
			step = stepRootRelease
		case old.Owner == "" && now.Owner != "":
			step = stepClaim
		case old.Owner != "" && now.Owner == "":
			step = stepRootRelease
		case old.Owner != now.Owner:
			step = stepRegrant
		case old.Recall == nil && now.Recall != nil:
			step = stepRecall
		}
		l.move(step, m)
	}
}

func (l *ledger) noteShardMoves(c *change) {
	for _, held := range c.stopping {
		if held.in(c.after).Operation.Cause == structs.CauseRecall {
			l.move(stepDrain, l.w.machine(held.record.Placement.Machine))
		}
	}
	if c.after.Spec.Parent == "" {
		for _, m := range l.w.machines {
			l.move(shardStep(c.before, c.after, m.id), m)
		}
	}
}

func shardStep(before, after *shard.Entitlement, id string) handOffStep {
	switch old, now := before.Machine(id), after.Machine(id); {
	case old == nil && now != nil:
		return stepAdopt
	case old != nil && now == nil:
		return stepShardRelease
	case old != nil && old.RecalledFor == "" && now.RecalledFor != "":
		return stepNotice
	case before.Released(id) != nil && after.Released(id) == nil:
		return stepForget
	}
	return ""
}

func (l *ledger) move(step handOffStep, m *machine) {
	if step != "" {
		l.w.on.moved.fire(move{step: step, machine: m})
	}
}
