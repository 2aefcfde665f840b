package promise

import (
	"math"
	"slices"
)

// search is the state of the hunt for augmenting paths.
type search struct {
	// unseen has the classes that the present search has yet to try.
	unseen set
	// open lacks the classes from which a search found no way to a free machine. Giving
	// machines to claims never makes such a way, so later searches leave them out.
	open set
	// Claims of tiers above yielding give machines up without getting others.
	yielding int
	// yielders are the claims above the lowest tier that have machines to lose.
	yielders []*claim
}

const noTier = math.MaxInt

// augment gives a claim free machines, and then those of claims that can have others instead. It moves
// many at a time while that works, but gives up only when not even one can move, so no path is missed.
func (s *solver) augment(c *claim, open set) {
	const growth = 16

	s.fill(c)
	for step := int64(1); !c.met() && s.hasSource(); {
		copy(s.unseen, open)
		switch {
		case s.displace(c, step):
			step = min(step*growth, int64(s.size))
			s.fill(c)
		case step > 1:
			step = 1
		default:
			copy(open, s.unseen)
			return
		}
	}
}

// hasSource reports whether there is any machine at which a path could end.
func (s *solver) hasSource() bool {
	return !s.available.empty() || slices.ContainsFunc(s.yielders, func(c *claim) bool {
		return c.tier > s.yielding && slices.ContainsFunc(c.holdings, func(h *holding) bool { return h.count > 0 })
	})
}

// displace moves up to so many machines to a claim from others that stay met, and reports whether any moved.
func (s *solver) displace(c *claim, limit int64) (moved bool) {
	c.busy = true
	defer func() { c.busy = false }()

	for class := range c.classes.common(s.unseen) {
		if s.wanted(c, class) == 0 {
			continue
		}
		s.unseen.remove(class)

		for _, h := range s.holdings[class] {
			if h.count == 0 || h.claim.busy {
				continue
			}
			count, start := min(limit, h.count, s.wanted(c, class)), len(s.journal)
			s.release(h, count)
			s.take(c, class, count)
			s.trim(c, class)

			if !s.refill(h.claim) {
				s.undo(start)
				continue
			}
			if moved, limit = true, limit-count; limit == 0 || c.met() {
				return true
			}
			if s.wanted(c, class) == 0 {
				break
			}
		}
	}
	return moved
}

// refill makes up for what was just taken from a claim, and reports whether that is done.
func (s *solver) refill(c *claim) bool {
	if c.tier > s.yielding {
		return true
	}
	if s.fill(c); !c.met() {
		s.displace(c, math.MaxInt64)
	}
	return c.met()
}

// trade swaps some of a claim's machines for another's that are worth more to it, and reports whether it did.
func (s *solver) trade(c *claim) bool {
	if !c.sized() || len(c.holdings) == 0 || s.effort <= 0 {
		return false
	}

	for class := range c.classes.all() {
		for _, h := range s.holdings[class] {
			for count := min(h.count, s.wanted(c, class)); count > 0 && h.claim != c && s.effort > 0; count /= 2 {
				if s.swap(c, h, count) {
					return true
				}
			}
		}
	}
	return false
}

// swap gives a claim so many of a holding's machines, if it comes out ahead after offering those that they replace.
func (s *solver) swap(c *claim, h *holding, count int64) bool {
	goal, start := slices.Clone(c.goal), len(s.journal)
	defer copy(c.goal, goal)

	ahead := false
	for i := range goal {
		c.goal[i] = min(goal[i], c.got[i])
		if c.got[i] < goal[i] && s.gain(&c.terms[i], h.class) > 0 && (!ahead || c.either) {
			c.goal[i]++
			ahead = true
		}
	}

	// Gaining by one term must not cost it by the other, or trades could go round in a circle.
	had := slices.Clone(c.got)
	s.release(h, count)
	s.take(c, h.class, count)
	s.trim(c, h.class)
	s.fill(h.claim)
	s.effort -= 1 + len(c.holdings)

	if h.claim.met() && (!c.either || c.got[0] >= had[0] && c.got[len(had)-1] >= had[len(had)-1]) {
		return true
	}
	s.undo(start)
	return false
}
