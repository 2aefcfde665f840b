package rebalance

import (
	"cmp"
	"slices"

	"github.com/twine/twine/structs"
)

// A load of hot or more is cooled, and no move but one for room takes a load above warm.
// The gap is for the error in a task's part, which is only an estimate.
const (
	hot  = 850
	warm = 700
)

// The kinds of load, as places in heats.
const (
	cpuHeat = iota
	powerHeat
	networkHeat
)

var heats = [...]structs.RebalanceGoal{structs.GoalCPU, structs.GoalPower, structs.GoalNetwork}

// gauge is one load. That of power belongs to a rack's machines together, since no power domain is smaller.
type gauge struct {
	kind     int
	machines []*machine
	// demand is the load times the size, so that a task's part can be taken to a gauge of another size.
	demand, size int64
}

func (g *gauge) load() int64 { return g.demand / g.size }

// networkSize is the same for all machines, since none tells the speed of its link.
const networkSize = 1000

func (p *planner) readLoads() {
	if len(p.Loads) == 0 {
		return
	}

	for _, m := range p.machines {
		load := p.Loads[m.ID]
		p.addGauge(cpuHeat, load.CPU, m)
		p.addGauge(networkHeat, load.Network, m)
	}

	for _, rack := range p.level("rack").members {
		load := 0
		for _, m := range rack {
			load = max(load, p.Loads[m.ID].Power)
		}
		if load > 0 {
			p.addGauge(powerHeat, load, rack...)
		}
	}
}

// addGauge shares a load among the machines' tasks by the cpu that they reserve.
func (p *planner) addGauge(kind, load int, machines ...*machine) {
	g := &gauge{kind: kind, machines: machines}
	var reserved int64
	for _, m := range machines {
		m.gauges[kind] = g
		g.size += int64(m.Facts.Capacity.CPU)
		reserved += int64(m.room.Used.CPU)
	}
	if g.size = max(1, g.size); kind == networkHeat {
		g.size = networkSize
	}

	g.demand = int64(max(0, load)) * g.size
	for _, m := range machines {
		for _, t := range m.tasks {
			t.demand[kind] = g.demand * int64(t.job.amount.CPU) / max(1, reserved)
		}
	}
	p.gauges = append(p.gauges, g)
}

// warms reports whether the task would take a load of the machine above warm.
func (t *task) warms(to *machine) bool {
	for kind, g := range to.gauges {
		if g != nil && g != t.on.gauges[kind] && g.demand+t.demand[kind] > warm*g.size {
			return true
		}
	}
	return false
}

// cool takes each load that is hot, the hottest first, to below that, or else leaves it alone.
func (p *planner) cool() {
	spots := slices.DeleteFunc(slices.Clone(p.gauges), func(g *gauge) bool { return g.load() < hot })
	slices.SortStableFunc(spots, func(a, b *gauge) int { return cmp.Compare(b.load(), a.load()) })

	for _, g := range spots {
		if !p.spent() && p.attempt(func() bool { return p.relieve(g) }) {
			p.gain.HotSpotsCooled++
		}
	}
}

func (p *planner) relieve(g *gauge) bool {
	var tasks []*task
	for _, m := range g.machines {
		for _, t := range m.tasks {
			if t.movable && t.demand[g.kind] > 0 {
				tasks = append(tasks, t)
			}
		}
	}
	slices.SortStableFunc(tasks, func(a, b *task) int { return cmp.Compare(a.demand[g.kind], b.demand[g.kind]) })

	// A move within a hot rack would change nothing.
	p.shunned = g
	defer func() { p.shunned = nil }()

	for moves := 0; g.load() >= hot; {
		if len(tasks) == 0 || moves+1 >= worthOfCooling*len(g.machines) || p.spent() {
			return false
		}

		// The smallest that is enough by itself, or else the largest.
		at := slices.IndexFunc(tasks, func(t *task) bool { return g.demand-t.demand[g.kind] < hot*g.size })
		if at < 0 {
			at = len(tasks) - 1
		}
		if p.rehouse(tasks[at], forHeat, heats[g.kind]) {
			moves++
		}
		tasks = slices.Delete(tasks, at, at+1)
	}
	return true
}
