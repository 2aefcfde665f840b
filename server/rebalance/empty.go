package rebalance

import (
	"cmp"
	"slices"
	"sort"

	"github.com/twine/twine/structs"
)

// emptyMachines moves all the tasks off each machine that it can, the lightest first. It fills no idle machine, so spares stay.
//
// A task goes only to a machine that is anchored, or that it makes heavier than the one it leaves. So each single move raises the
// sum of the squares of the machines' weights: none is ever undone, and a machine that is half emptied comes earlier in the next plan.
func (p *planner) emptyMachines() {
	var inUse []*machine
	for _, m := range p.machines {
		if m.idle() || m.room.Down {
			continue
		}
		for _, t := range m.tasks {
			m.weight += t.job.weight
			m.anchored = m.anchored || t.job.policy.Spreads()
		}
		inUse = append(inUse, m)
	}
	slices.SortStableFunc(inUse, keptFirst)

	for _, m := range slices.Backward(inUse) {
		if m.anchored || p.spent() {
			return
		}
		if len(m.tasks) < worthOfMachine && !slices.ContainsFunc(m.tasks, func(t *task) bool { return !t.movable }) {
			p.attempt(func() bool { return p.empty(m, inUse) })
		}
	}
}

func keptFirst(a, b *machine) int {
	switch {
	case a.anchored == b.anchored:
		return cmp.Compare(b.weight, a.weight)
	case a.anchored:
		return -1
	}
	return 1
}

// empty offers each task to the heaviest machines first, which keeps the room of the lighter for the tasks that need much.
func (p *planner) empty(m *machine, inUse []*machine) bool {
	tasks := slices.Clone(m.tasks)
	slices.SortStableFunc(tasks, heaviestFirst)

	for _, t := range tasks {
		end := sort.Search(len(inUse), func(i int) bool { return !inUse[i].anchored && inUse[i].weight+t.job.weight <= m.weight })
		s := p.newSearch(t, forNeighbours)
		if s.among(inUse[:end], true); s.best == nil {
			return false
		}
		p.move(t, s.best, structs.GoalEmpty)
	}
	return true
}
