package promise

import (
	"fmt"
	"maps"
	"slices"
)

// The tiers of demands.
const (
	// tierOthers are served first after a loss, since a buffer must hold beside them.
	tierOthers = iota
	// tierAsked are those whose shortfalls after a loss are reported.
	tierAsked
	// tierGrown ask for more than they did, so they get only what is left.
	tierGrown
)

// losses returns, for each domain, the shortfalls above tierOthers that its loss would cause or deepen.
func (s *solver) losses(domains []Domain) map[Domain][]Shortfall {
	found, alike := map[Domain][]Shortfall{}, map[string][]Shortfall{}
	s.yielders = slices.DeleteFunc(slices.Clone(s.claims), func(c *claim) bool { return c.tier == tierOthers || slices.Max(c.got) == 0 })
	if len(s.yielders) == 0 {
		return found
	}

	for _, domain := range domains {
		// The MSBs of a datacenter often have the same machines. A map prints in the order of its keys.
		key := fmt.Sprint(s.domains[domain])
		shortfalls, done := alike[key]
		if !done {
			shortfalls = s.without(s.domains[domain])
			alike[key] = shortfalls
		}

		for _, shortfall := range shortfalls {
			shortfall.lost = domain
			found[domain] = append(found[domain], shortfall)
		}
	}
	return found
}

// harm has the claims that a loss took machines from, with the goals that they had before it.
type harm struct {
	claims []*claim
	goals  map[*claim][]int64
}

// without takes machines away, mends the claims as far as it can, and then puts everything back.
func (s *solver) without(lost map[int]int64) (shortfalls []Shortfall) {
	harmed := &harm{goals: map[*claim][]int64{}}
	for _, class := range slices.Sorted(maps.Keys(lost)) {
		for _, h := range s.holdings[class] {
			if count := min(h.count, lost[class]-s.free[class]); count > 0 {
				s.release(h, count)
			}
		}
		s.addFree(class, -lost[class])
	}
	s.note(harmed, 0)
	s.mend(harmed)

	missing := map[*claim][]int64{}
	for _, c := range harmed.claims {
		if c.tier > tierOthers {
			missing[c] = c.missing()
		}
	}

	s.undo(0)
	for class, count := range lost {
		s.addFree(class, count)
	}
	for _, c := range harmed.claims {
		copy(c.goal, harmed.goals[c])
		shortfalls = append(shortfalls, s.deepened(c, missing[c], lost)...)
	}
	return shortfalls
}

// note settles the claims that the moves since the journal had the length left unmet.
func (s *solver) note(harmed *harm, length int) {
	for _, m := range s.journal[length:] {
		c := m.holding.claim
		if c.met() {
			continue
		}
		if harmed.goals[c] == nil {
			harmed.claims = append(harmed.claims, c)
			harmed.goals[c] = slices.Clone(c.goal)
		}
		c.settle()
	}
}

// mend covers the harmed claims again, tier by tier, at the cost of higher tiers if it must.
func (s *solver) mend(harmed *harm) {
	copy(s.open, s.offering[machines])

	for tier := tierOthers; tier <= tierGrown; tier++ {
		open := slices.Clone(s.offering[machines])
		for _, c := range harmed.claims {
			if c.tier != tier {
				continue
			}
			copy(c.goal, harmed.goals[c])
			s.cover(c)

			start := len(s.journal)
			if tier < tierGrown {
				s.yielding = tier
				s.augment(c, open)
				s.yielding = noTier
			}
			c.settle()
			s.note(harmed, start)
		}
	}
}

// deepened returns the terms of which a claim would miss more than it does now.
func (s *solver) deepened(c *claim, missing []int64, lost map[int]int64) (shortfalls []Shortfall) {
	now := c.missing()
	for i, amount := range missing {
		var already int64
		if now != nil {
			already = now[i]
		}
		if amount <= already {
			continue
		}

		shortfall := s.shortfall(c.demand, &c.terms[i], amount)
		shortfall.already = already
		for class, count := range lost {
			shortfall.gone += count * s.gain(&c.terms[i], class)
		}
		shortfall.fleet -= shortfall.gone
		shortfalls = append(shortfalls, shortfall)
	}
	return shortfalls
}
