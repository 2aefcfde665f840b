package rebalance

import (
	"slices"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// step is a task's change of machine, with what is needed to undo it.
type step struct {
	task *task
	// from is nil if it had no machine.
	from, to *machine
	// goal is empty for what is no move of the plan: one that is under way, or room that is kept for a task that waits.
	goal structs.RebalanceGoal
	// took says that to was free.
	took bool

	movable, waits, charged bool
	// rooms are from's, to's, and to's reserving.
	rooms *[3]fit.Room
}

func (s *step) planned() bool { return s.goal != "" }

// move puts a task on a machine that has room for it. A task moves at most once, so it leaves the placement that the scene has.
func (p *planner) move(t *task, to *machine, goal structs.RebalanceGoal) {
	p.steps -= stepsToMove
	s := step{task: t, from: t.on, to: to, goal: goal, took: to.free, movable: t.movable, waits: t.waits, charged: t.charged}
	s.rooms = &[3]fit.Room{1: to.room, 2: to.reserving}
	charged := p.withinQuota(t, to)

	if t.on != nil {
		s.rooms[0] = t.on.room
		t.on.setRoom(t.without(&t.on.room))
	}
	if to.free {
		to.free, to.Loan = false, !p.headroom.Admits(to.Facts)
		p.countTaken(to, +1)
	}
	to.setRoom(with(&to.room, &t.job.spec.TaskSpec))
	to.reserving = to.reserving.With(&t.job.spec.TaskSpec, nil, nil)
	p.enterWatts(to)

	p.shift(t, to, charged)
	t.movable, t.waits = false, false
	p.journal = append(p.journal, s)
}

// attempt calls plan, and undoes its moves unless it reports success.
func (p *planner) attempt(plan func() bool) bool {
	p.watts.shared = true
	mark, watts := len(p.journal), p.watts
	if plan() {
		return true
	}

	for _, s := range slices.Backward(p.journal[mark:]) {
		p.undo(&s)
	}
	p.journal, p.watts = p.journal[:mark], watts
	return false
}

func (p *planner) undo(s *step) {
	t := s.task
	p.shift(t, s.from, s.charged)
	t.movable, t.waits = s.movable, s.waits

	if s.from != nil {
		s.from.setRoom(s.rooms[0])
	}
	s.to.setRoom(s.rooms[1])
	s.to.reserving = s.rooms[2]
	if s.took {
		p.countTaken(s.to, -1)
		s.to.free = true
	}
}

func (p *planner) countTaken(m *machine, sign int) {
	if !m.Loan {
		p.headroom.Count(m.Facts, sign)
	}
}

// shift changes all that counts the task, other than rooms. To may be nil.
func (p *planner) shift(t *task, to *machine, charged bool) {
	if from := t.on; from != nil {
		at := slices.Index(from.tasks, t)
		from.tasks = slices.Delete(from.tasks, at, at+1)
		p.count(t, -1)
	}
	if t.on, t.charged = to, charged; to != nil {
		to.tasks = append(to.tasks, t)
		p.count(t, +1)
	}
}

func (p *planner) count(t *task, sign int) {
	for _, c := range t.job.censuses {
		c.count(t.on, int32(sign))
	}
	for kind, g := range t.on.gauges {
		if g != nil {
			g.demand += t.demand[kind] * int64(sign)
		}
	}
	p.charge(t, sign)
}

func (p *planner) charge(t *task, sign int) {
	if t.charged {
		p.ledger.Enter(t.job.member, t.on.Facts, t.job.amount.Times(sign))
	}
}
