package rebalance

import (
	"slices"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// look is how many machines that would do are compared for a task.
const look = 8

// care is what a move must not worsen, beyond the hard rules and the task's preferences.
type care int

// Each includes those before it.
const (
	forNothing care = iota
	forHeat
	// forSpread is for the levels that are restored, and forAllSpread for the others too.
	forSpread
	forAllSpread
	forNeighbours
)

// search looks for one task's next machine.
type search struct {
	*planner

	task *task
	care care
	// least is the score that it has where it is.
	least int
	// bearable is the most that it may clash with its new neighbours, if those are cared for.
	bearable int

	seen int
	best *machine
	rank [4]int64
}

func (p *planner) newSearch(t *task, c care) search {
	s := search{planner: p, task: t, care: c}
	if !t.waits {
		s.least, s.bearable = p.score(t.job, t.on), p.clash(t, t.on)
	}
	return s
}

// among compares machines in their order until enough have been. InUse says whether to look at those that have tasks or at the others.
func (s *search) among(machines []*machine, inUse bool) {
	wanted := &s.task.job.spec.Resources
	cpu, memory := wanted.CPU, wanted.Memory

	glances := 0
	for _, m := range machines {
		if s.seen == look {
			break
		}
		if glances++; m.freeCPU >= cpu && m.freeMemory >= memory && m.idle() != inUse {
			s.consider(m)
		}
	}
	s.steps -= glances
}

func (s *search) consider(m *machine) {
	t, j := s.task, s.task.job
	s.steps -= stepsToCheck
	if m == t.on || (s.shunned != nil && m.gauges[s.shunned.kind] == s.shunned) {
		return
	}
	if (s.care >= forHeat && t.warms(m)) || t.crowds(m, s.care) ||
		m.room.Check(&j.spec.TaskSpec, nil, nil) != fit.Fits || !s.admits(t, m) {
		return
	}

	score, clash := s.score(j, m), s.clash(t, m)
	if (score < s.least && !t.waits) || (s.care >= forNeighbours && clash > s.bearable) {
		return
	}

	s.steps -= stepsToPrice
	rank := [4]int64{-int64(score), m.siblings(j), int64(clash), s.prices.Price(j.policy, &j.spec.TaskSpec, m.Machine)}
	if s.seen++; s.best == nil || slices.Compare(rank[:], s.rank[:]) < 0 {
		s.best, s.rank = m, rank
	}
}

// siblings counts the job's tasks on the machine, as far as its policy minds them.
func (m *machine) siblings(j *job) int64 {
	if j.policy.Packs() {
		return 0
	}
	return int64(m.tasksOf(j))
}

// anywhere returns a machine for the task, or nil. It takes an idle one only if no other will do, and of those the held come first.
func (s *search) anywhere() *machine {
	p := s.planner
	if s.among(p.machines, true); s.best == nil {
		s.among(p.machines[:p.Owner.MachineCount()], false)
	}
	if s.best == nil {
		s.among(p.machines[p.Owner.MachineCount():], false)
	}
	return s.best
}

// rehouse moves a task to where it does the least harm. It may worsen what is beyond the given care, if there is no other way.
func (p *planner) rehouse(t *task, least care, goal structs.RebalanceGoal) bool {
	most := forAllSpread
	if t.job.minds() {
		most = forNeighbours
	}

	for c := most; c >= least && !p.spent(); c-- {
		if s := p.newSearch(t, c); s.anywhere() != nil {
			p.move(t, s.best, goal)
			return true
		}
	}
	return false
}

// admits reports whether all but room allows the task on the machine: rules, quotas and watts.
func (p *planner) admits(t *task, to *machine) bool {
	if !p.lawful(t, to) {
		return false
	}

	// A task that counts against its quotas is never made to borrow, and one that borrows takes no machine from the pool.
	mayBorrow := t.job.spec.Borrow && !t.charged && !to.free && t.job.member.Pins(to.Facts)
	return (mayBorrow || p.withinQuota(t, to)) && p.hasWatts(to, &t.job.spec.TaskSpec)
}

func (p *planner) withinQuota(t *task, to *machine) bool {
	loan := to.Loan
	if to.free {
		loan = !p.headroom.Admits(to.Facts)
	}

	p.charge(t, -1)
	refusal := p.ledger.Check(t.job.member, to.Facts, loan, t.job.amount)
	p.charge(t, +1)
	return refusal.Short == ""
}

// crowds reports whether the move would leave the task with more of its job around it, at a level that is cared for.
func (t *task) crowds(to *machine, c care) bool {
	if c < forSpread {
		return false
	}
	for _, s := range t.job.spreads {
		if (s.restored || c >= forAllSpread) && !s.level.same(t.on, to) {
			if count := t.job.census(s.level); count.at(to) >= count.at(t.on) {
				return true
			}
		}
	}
	return false
}
