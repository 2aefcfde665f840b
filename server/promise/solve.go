package promise

import (
	"cmp"
	"slices"
)

const (
	// maxAttempts bounds the further tries at promises of sizes, and maxWork their pairs of a demand and a class.
	maxAttempts = 12
	maxWork     = 4_000_000
	// bids is how often prices are adjusted between two attempts.
	bids = 6
)

// solve serves the demands in order. Where sizes leave some short, it tries other orders
// and prices, and takes a result in which some miss less and none misses more.
func (p *problem) solve(order []*demand, prices []float64) *solver {
	best := p.serve(order, prices)
	if best.keepsAll() || !slices.ContainsFunc(order, (*demand).sized) {
		return best
	}

	// Those with the least choice do best to go first, and those to whom all machines are alike last.
	choice := map[*demand]int64{}
	for _, d := range order {
		if choice[d] = p.total(d.classes, machines); !d.sized() {
			choice[d] += int64(p.size)
		}
	}
	order = slices.SortedStableFunc(slices.Values(order), func(a, b *demand) int { return cmp.Compare(choice[a], choice[b]) })

	attempts := min(maxAttempts, 1+maxWork/(1+bids*len(order)*len(p.kinds)))
	for attempt := 0; attempt < attempts && !best.keepsAll(); attempt++ {
		for bid := 0; bid < bids && attempt > 0; bid++ {
			prices = p.bid(order, prices, 1/float64(1+attempt))
		}
		if next := p.serve(order, prices); next.beats(best) {
			best = next
		}
	}
	return best
}

// bid lets each demand choose as if it were alone. It returns the prices with those
// raised of the shapes of machine that were chosen most, wherever they stand.
func (p *problem) bid(demands []*demand, prices []float64, rate float64) []float64 {
	chosen, offered := map[vector]float64{}, map[vector]float64{}
	for class, shape := range p.each {
		offered[shape] += float64(p.counts[class])
	}

	s := p.newSolver(prices)
	for _, d := range demands {
		c := newClaim(d)
		s.fill(c)
		for _, h := range c.holdings {
			chosen[p.each[h.class]] += float64(h.count)
		}
		s.undo(0)
	}

	raised := slices.Clone(prices)
	for class, shape := range p.each {
		raised[class] *= 1 + rate*min(chosen[shape]/offered[shape], 3)
	}
	return raised
}

// beats reports whether some claim misses less than it does in other, and none misses more.
func (s *solver) beats(other *solver) (better bool) {
	before := map[*demand][]int64{}
	for _, c := range other.claims {
		before[c.demand] = c.missing()
	}

	for _, c := range s.claims {
		was, now := before[c.demand], c.missing()
		for i := range now {
			if was == nil || now[i] > was[i] {
				return false
			}
		}
		better = better || !slices.Equal(was, now)
	}
	return better
}
