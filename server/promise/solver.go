package promise

import "slices"

// solver sets machines aside for claims. Every move is in its journal, so that any attempt can be undone.
type solver struct {
	*problem
	prices []float64
	claims []*claim

	// free counts each class's machines that no claim has, and available has the classes with any.
	free      []int64
	available set
	holdings  [][]*holding
	journal   []move

	search
	// effort is how many more steps the attempts that only sizes need may take.
	effort int
}

type move struct {
	holding *holding
	count   int64
	// first says that the move made the holding.
	first bool
}

// maxEffort bounds the steps of one solver's trades and exhaustive searches.
const maxEffort = 1_000_000

func (p *problem) newSolver(prices []float64) *solver {
	return &solver{
		problem: p, prices: prices, effort: maxEffort,
		free: slices.Clone(p.counts), available: slices.Clone(p.offering[machines]), holdings: make([][]*holding, len(p.kinds)),
		search: search{unseen: p.newSet(), open: slices.Clone(p.offering[machines]), yielding: noTier},
	}
}

// serve takes the demands in order: none gets less for the sake of a later one, though it may get other machines.
func (p *problem) serve(order []*demand, prices []float64) *solver {
	s := p.newSolver(prices)
	for _, d := range order {
		c := newClaim(d)
		s.claims = append(s.claims, c)

		s.cover(c)
		c.settle()
		s.trim(c, noClass)
		s.journal = s.journal[:0]
	}
	return s
}

func (s *solver) keepsAll() bool {
	return !slices.ContainsFunc(s.claims, func(c *claim) bool { return c.missing() != nil })
}

// cover brings a claim as near to its goal as it can, by ever more costly means, and leaves all others met.
func (s *solver) cover(c *claim) {
	s.augment(c, s.open)
	for !c.met() && s.trade(c) {
		copy(s.open, s.offering[machines])
		s.augment(c, s.open)
	}
	if !c.met() {
		s.exhaust()
	}
}

// take moves free machines to a claim.
func (s *solver) take(c *claim, class int, count int64) {
	i := slices.IndexFunc(c.holdings, func(h *holding) bool { return h.class == class })
	first := i < 0
	if first {
		i = len(c.holdings)
		c.holdings = append(c.holdings, &holding{claim: c, class: class})
		s.holdings[class] = append(s.holdings[class], c.holdings[i])
	}
	s.shift(c.holdings[i], count)
	s.journal = append(s.journal, move{c.holdings[i], count, first})
}

// release frees some of a holding's machines.
func (s *solver) release(h *holding, count int64) {
	s.shift(h, -count)
	s.journal = append(s.journal, move{holding: h, count: -count})
}

// undo takes back the moves that came after the journal had the length.
func (s *solver) undo(length int) {
	for _, m := range slices.Backward(s.journal[length:]) {
		h := m.holding
		s.shift(h, -m.count)
		if m.first {
			h.claim.holdings = h.claim.holdings[:len(h.claim.holdings)-1]
			s.holdings[h.class] = s.holdings[h.class][:len(s.holdings[h.class])-1]
		}
	}
	s.journal = s.journal[:length]
}

func (s *solver) shift(h *holding, count int64) {
	h.count += count
	for i := range h.claim.terms {
		h.claim.got[i] += count * s.gain(&h.claim.terms[i], h.class)
	}
	s.addFree(h.class, -count)
}

func (s *solver) addFree(class int, count int64) {
	if s.free[class] += count; s.free[class] > 0 {
		s.available.add(class)
	} else {
		s.available.remove(class)
	}
}

const noClass = -1

// trim frees the machines that a claim is met without, except those of one class.
func (s *solver) trim(c *claim, except int) {
	if !c.sized() || !c.met() {
		return
	}
	for _, h := range c.holdings {
		if spare := s.spare(h); spare > 0 && h.class != except {
			s.release(h, spare)
		}
	}
}
