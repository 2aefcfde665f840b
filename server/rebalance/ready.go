package rebalance

import (
	"slices"

	"github.com/twine/twine/fsm/fit"
)

// precedents is what the earlier steps have changed. The gate may let moves pass in any order,
// so one is ready only if it is sound whichever of those have been made.
type precedents struct {
	// crowded has each machine's room with all that arrives and nothing gone.
	crowded map[*machine]*fit.Room
	// relieved are the gauges that have lost demand.
	relieved map[*gauge]bool
	// left and entered are the domains whose count of a job has fallen and risen.
	left, entered map[jobDomain]bool
	moved         map[*job]bool
	// requoted says that a task has left the quota that it counted against.
	requoted bool

	neighbours neighbourhoods
}

type jobDomain struct {
	job    *job
	level  *level
	domain int32
}

func (s *step) domainOf(l *level, m *machine) jobDomain {
	return jobDomain{s.task.job, l, l.of[m.number]}
}

// moves returns the plan's part of the journal.
func (p *planner) moves() (moves []Move) {
	earlier := precedents{
		crowded: map[*machine]*fit.Room{}, relieved: map[*gauge]bool{},
		left: map[jobDomain]bool{}, entered: map[jobDomain]bool{}, moved: map[*job]bool{},
	}
	for i := range p.journal {
		s := &p.journal[i]
		if s.planned() {
			moves = append(moves, Move{
				Task: s.task.ref(), Placement: s.task.record.Placement.ID,
				From: s.from.ID, To: s.to.ID, Goal: s.goal, Ready: !earlier.neededBy(s),
			})
		}
		earlier.add(s)
	}
	return moves
}

func (e *precedents) roomOf(m *machine) *fit.Room {
	if room := e.crowded[m]; room != nil {
		return room
	}
	return m.before
}

func (e *precedents) neededBy(s *step) bool {
	j := s.task.job
	if e.roomOf(s.to).Check(&j.spec.TaskSpec, nil, nil) != fit.Fits || (e.requoted && s.changesQuota()) || e.neighbours.neededBy(s) {
		return true
	}
	for kind, g := range s.to.gauges {
		if e.relieved[g] && g != s.from.gauges[kind] {
			return true
		}
	}

	for _, spread := range j.spreads {
		if l := spread.level; !l.same(s.from, s.to) && (e.left[s.domainOf(l, s.to)] || e.entered[s.domainOf(l, s.from)]) {
			return true
		}
	}

	return slices.ContainsFunc(j.ties, func(bond *tie) bool { return e.moved[bond.other] }) ||
		slices.ContainsFunc(j.tiedBy, func(bond *tie) bool { return e.moved[bond.job] || (bond.near && e.moved[j]) })
}

func (e *precedents) add(s *step) {
	j := s.task.job
	e.crowded[s.to], e.moved[j] = new(with(e.roomOf(s.to), &j.spec.TaskSpec)), true
	e.neighbours.add(s)
	if s.from == nil {
		return
	}

	e.requoted = e.requoted || s.changesQuota()
	for kind, g := range s.from.gauges {
		if s.task.demand[kind] > 0 && g != s.to.gauges[kind] {
			e.relieved[g] = true
		}
	}
	for _, spread := range j.spreads {
		if l := spread.level; !l.same(s.from, s.to) {
			e.left[s.domainOf(l, s.from)], e.entered[s.domainOf(l, s.to)] = true, true
		}
	}
}

// changesQuota reports whether the task may count against another quota than before.
func (s *step) changesQuota() bool {
	from, to := s.from.Facts, s.to.Facts
	return s.task.job.member.Bounded() && (s.charged != s.task.charged || from.Type != to.Type || from.Topology.Region != to.Topology.Region)
}
