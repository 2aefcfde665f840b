package promise

import (
	"cmp"
	"slices"
)

// Verdict is what a change of promises would mean.
type Verdict struct {
	// Shortfalls are those that the change makes new or worse.
	Shortfalls []Shortfall
	// Remedy, if not empty, says how the promises could be kept without more machines.
	Remedy string
	// Warnings are about promises that can be kept, but waste most of a small cluster's machine.
	Warnings []string
}

// Review compares the promises before a change with those after it. Promises that ask
// for no more than they did are served first, and are never blamed for what they lack.
func Review(fleet *Fleet, before, after Promises) Verdict {
	l := fleet.layout()
	was, now := newProblem(l, before), newProblem(l, after)

	var verdict Verdict
	grown := grownSince(was, now)
	if len(grown) > 0 {
		verdict.Shortfalls = worsened(was, now, grown)
		verdict.Remedy = now.remedy(after, verdict.Shortfalls)
	}
	if len(verdict.Shortfalls) == 0 {
		verdict.Warnings = now.wasteful(grown)
	}
	verdict.Shortfalls = append(verdict.Shortfalls, worse(was.allOverdrawn(), now.allOverdrawn())...)
	return verdict
}

// grownSince returns the demands that are new, or that ask for something which they did not.
func grownSince(was, now *problem) map[name]bool {
	old, grown := map[name]*demand{}, map[name]bool{}
	for _, d := range was.demands {
		old[d.name()] = d
	}
	retimed := now.newSet()
	for class := range now.kinds {
		if was.each[class][rru] != now.each[class][rru] {
			retimed.add(class)
		}
	}

	implies := func(a, b term) bool {
		if b.resource == rru && b.scope.meets(retimed) {
			return false
		}
		return a.resource == b.resource && a.promised >= b.promised && a.scope.within(b.scope) && (a.where == b.where || !b.scope.empty())
	}
	for _, d := range now.demands {
		if before := old[d.name()]; before == nil || !before.implies(d, implies) || (d.buffered() && !before.buffered()) {
			grown[d.name()] = true
		}
	}
	return grown
}

func (d *demand) buffered() bool { return d.owner.Buffer != "" }

// implies reports whether machines that meet d also meet other, given when one term implies another.
func (d *demand) implies(other *demand, implies func(a, b term) bool) bool {
	if d.either != other.either {
		return false
	}
	if d.either {
		return !slices.ContainsFunc(d.terms, func(a term) bool {
			return !slices.ContainsFunc(other.terms, func(b term) bool { return implies(a, b) })
		})
	}
	return !slices.ContainsFunc(other.terms, func(b term) bool {
		return !slices.ContainsFunc(d.terms, func(a term) bool { return implies(a, b) })
	})
}

// worsened returns the grown demands' new shortfalls or, if there are none, those of the buffers.
func worsened(was, now *problem, grown map[name]bool) []Shortfall {
	// Both are solved in the same order at the same prices, so that only the change can make a difference.
	prices := now.prices()
	isGrown := func(d *demand) bool { return grown[d.name()] }
	solve := func(p *problem) *solver {
		for _, d := range p.demands {
			if d.buffered() {
				d.tier = tierAsked
				if isGrown(d) {
					d.tier = tierGrown
				}
			}
		}
		return p.solve(p.lastly(isGrown), prices)
	}

	after, msbs := solve(now), now.domainsAt(LevelMSB)
	short := after.shortfalls(isGrown)
	var before *solver
	if len(short) > 0 {
		before = solve(was)
		if short = worse(before.shortfalls(isGrown), short); len(short) > 0 {
			return short
		}
	}

	losses := after.losses(msbs)
	msbs = slices.DeleteFunc(msbs, func(msb Domain) bool { return losses[msb] == nil })
	if len(msbs) == 0 {
		return nil
	}
	if before == nil {
		before = solve(was)
	}
	return worseLosses(msbs, before.losses(msbs), losses)
}

// lastly returns the demands with those that pass the test at the end.
func (p *problem) lastly(test func(*demand) bool) []*demand {
	var first, last []*demand
	for _, d := range p.demands {
		if test(d) {
			last = append(last, d)
		} else {
			first = append(first, d)
		}
	}
	return append(first, last...)
}

// worse returns those of after that miss more than they did before.
func worse(before, after []Shortfall) []Shortfall {
	old := map[name][]Shortfall{}
	for _, shortfall := range before {
		old[shortfall.name] = append(old[shortfall.name], shortfall)
	}

	return slices.DeleteFunc(after, func(now Shortfall) bool {
		return slices.ContainsFunc(old[now.name], func(was Shortfall) bool {
			same := now.name.where != "" || was.where == now.where || (slices.Equal(was.scope, now.scope) && !now.scope.empty())
			return same && was.resource == now.resource && was.missing >= now.missing
		})
	})
}

// worseLosses returns each buffer's deepest shortfall among the MSBs whose loss would cost more than it did. Which of
// two rivals in a tier is left short is arbitrary, so it is the sums of tiers that are compared.
func worseLosses(msbs []Domain, before, after map[Domain][]Shortfall) []Shortfall {
	var found []Shortfall
	for _, msb := range msbs {
		var growth [tierGrown + 1]vector
		for _, s := range before[msb] {
			growth[s.tier][s.resource] -= s.missing - s.already
		}
		for _, s := range after[msb] {
			growth[s.tier][s.resource] += s.missing - s.already
		}
		for _, s := range after[msb] {
			if growth[s.tier][s.resource] > 0 {
				found = append(found, s)
			}
		}
	}
	return deepest(found)
}

// deepest keeps, for each amount of each promise, the first shortfall that misses the most.
func deepest(shortfalls []Shortfall) []Shortfall {
	byAmount := func(a, b Shortfall) int {
		return cmp.Or(cmp.Compare(a.name.entitlement, b.name.entitlement), cmp.Compare(a.where, b.where), cmp.Compare(a.resource, b.resource))
	}
	slices.SortStableFunc(shortfalls, func(a, b Shortfall) int { return cmp.Or(byAmount(a, b), cmp.Compare(b.missing, a.missing)) })
	return slices.CompactFunc(shortfalls, func(a, b Shortfall) bool { return byAmount(a, b) == 0 })
}

func (p *problem) allOverdrawn() (shortfalls []Shortfall) {
	for _, spec := range p.specs {
		shortfalls = append(shortfalls, p.overdrawn(spec)...)
	}
	return shortfalls
}
