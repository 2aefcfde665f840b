package promise

import "slices"

const (
	// smallFleet is the most machines that a cluster of few has. There, one machine decides an answer.
	smallFleet = 50
	// maxSteps bounds one exhaustive search.
	maxSteps = 100_000
)

// exhaustion is a search through every way of meeting all claims.
type exhaustion struct {
	*solver
	steps int
	// failed has the points from which the remaining claims could not be met.
	failed map[point]bool
}

// point is how far a search has come. A small fleet has no more classes than machines.
type point struct {
	claim int
	free  [smallFleet]uint8
}

// exhaust deals a small fleet's machines anew so that every claim is met, or else changes nothing.
func (s *solver) exhaust() {
	if s.size > smallFleet || s.effort <= 0 || !slices.ContainsFunc(s.claims, func(c *claim) bool { return c.sized() }) {
		return
	}

	start := len(s.journal)
	for _, c := range s.claims {
		for _, h := range c.holdings {
			s.release(h, h.count)
		}
	}

	e := exhaustion{solver: s, failed: map[point]bool{}}
	if e.from(0) {
		copy(s.open, s.offering[machines])
		for _, c := range s.claims {
			s.trim(c, noClass)
		}
	} else {
		s.undo(start)
	}
	s.effort -= e.steps
}

// from meets the claims from the one with the index on.
func (e *exhaustion) from(index int) bool {
	for index < len(e.claims) && e.claims[index].met() {
		index++
	}
	if index == len(e.claims) {
		return true
	}

	here := point{claim: index}
	for class, count := range e.free {
		here.free[class] = uint8(count)
	}
	if !e.failed[here] && e.pick(index, slices.Collect(e.claims[index].classes.common(e.available))) {
		return true
	}
	e.failed[here] = true
	return false
}

// pick tries each number of machines of the first class for a claim, and the other classes for the rest.
func (e *exhaustion) pick(index int, classes []int) bool {
	c := e.claims[index]
	if c.met() {
		return e.from(index + 1)
	}
	if e.steps++; len(classes) == 0 || e.steps > maxSteps {
		return false
	}

	for count := min(e.free[classes[0]], e.wanted(c, classes[0])); count > 0; count-- {
		start := len(e.journal)
		e.take(c, classes[0], count)
		if e.pick(index, classes[1:]) {
			return true
		}
		e.undo(start)
	}
	return e.pick(index, classes[1:])
}
