package broker

import (
	"iter"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// Grid is the power tree: the limits, and the sums of the machines under them. The zero value is empty.
type Grid struct {
	Limits fsm.Map[string, *structs.PowerDomain]
	// Types are the machine types, which give models.
	Types fsm.Map[string, *structs.MachineType]

	// limited has the machines that are under any limit, and sums what they come to in each of their domains.
	limited fsm.Map[string, *Machine]
	sums    fsm.Map[string, Sum]
}

// Sum is the limited machines of one domain.
type Sum struct {
	Machines            int
	Idle, Peak, Allowed structs.Watts
}

func (g *Grid) fork() Grid {
	return Grid{Limits: g.Limits.Fork(), Types: g.Types.Fork(), limited: g.limited.Fork(), sums: g.sums.Fork()}
}

// Limited yields the machines that have a Power, in the order of their ids.
func (g *Grid) Limited() iter.Seq[*Machine] { return g.limited.Values() }

// Sum returns that of a domain. It is whole if the domain, or one around it, has a limit.
func (g *Grid) Sum(path string) Sum { return g.sums.Get(path) }

// Model returns a machine's model.
func (g *Grid) Model(facts *structs.Facts) structs.PowerModel {
	return structs.PowerModelOf(facts, g.Types.Get(facts.Type))
}

// Over returns the domains with a limit that a machine lies in, the narrowest first.
func (g *Grid) Over(facts *structs.Facts) (domains []*structs.PowerDomain) {
	if g.Limits.Len() == 0 {
		return nil
	}
	paths := facts.Topology.Paths()
	for _, path := range slices.Backward(paths[:]) {
		if domain := g.Limits.Get(path); domain != nil {
			domains = append(domains, domain)
		}
	}
	return domains
}

// count adds a record to the sums, or with -1 takes it off them.
func (g *Grid) count(machine *Machine, sign int) {
	power, times := machine.Power, structs.Watts(sign)
	if power == nil {
		return
	}

	list(&g.limited, machine, sign > 0)
	for _, path := range machine.Facts.Topology.Paths() {
		sum := g.sums.Get(path)
		sum.Idle, sum.Peak, sum.Allowed = sum.Idle+times*power.Model.Idle, sum.Peak+times*power.Model.Peak, sum.Allowed+times*power.Allowance
		if sum.Machines += sign; sum.Machines == 0 {
			g.sums.Delete(path)
		} else {
			g.sums.Set(path, sum)
		}
	}
}

// wire gives the caller's copy of a record the Power that the limits and types call for, and reports whether that is a change.
func (g *Grid) wire(machine *Machine) bool {
	old := machine.Power
	if len(g.Over(machine.Facts)) == 0 {
		machine.Power = nil
		return old != nil
	}

	switch model := g.Model(machine.Facts); {
	case old == nil && machine.Owner != "":
		machine.allow(fit.Power{Model: model, Allowance: model.Span(), Provisional: true})
	case old == nil:
		machine.allow(fit.Power{Model: model})
	case old.Model != model:
		machine.allow(fit.Power{Model: model, Allowance: old.Allowance, Provisional: old.Provisional})
	default:
		return false
	}
	return true
}

// allow takes the serial from the grant's revision, so that none comes again after a time with no limit.
func (m *Machine) allow(power fit.Power) {
	m.Amendments++
	power.Serial = m.Revision + m.Amendments
	m.Power = &power
}

// Rewire follows a change of limits or types.
func (m *Machines) Rewire(step *fsm.Step) {
	if m.Grid.Limits.Len()+m.Grid.limited.Len() == 0 {
		return
	}
	for _, machine := range slices.Collect(m.All()) {
		if changed := *machine; m.Grid.wire(&changed) {
			changed.Amendments++
			m.put(step, &changed)
		}
	}
}

// Allow sets the allowance of a machine that has a Power.
func (m *Machines) Allow(step *fsm.Step, machine *Machine, allowance structs.Watts) {
	changed := *machine
	changed.allow(fit.Power{Model: machine.Power.Model, Allowance: allowance})
	m.put(step, &changed)
}
