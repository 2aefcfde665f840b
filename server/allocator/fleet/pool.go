package fleet

import (
	"cmp"
	"slices"
)

// taskWeight is how many held machines weigh as much as one of the job's tasks when a pool is searched.
// So a new machine goes where the job is thinnest and, among equals, where the entitlement is.
const taskWeight = 1 << 12

// idleGPUCost puts a pool's machines with GPUs last among equals for a task that uses none.
const idleGPUCost = 1 << 50

const (
	// chillBits are the low bits of a tier's score, below those of the preferences.
	chillBits = 3
	// MaxChill is the highest Chill of a machine.
	MaxChill = 1<<chillBits - 1
)

// taker is the part of a search that looks in a Pool.
type taker struct {
	*Pool

	request *Request
	// search is nil until a task needs it.
	search *search
	// spare is the pool's best machine. It stays that while its thinness does, since all others can only get worse.
	spare     candidate
	thinness  thinness
	exhausted bool
}

// thinness says how little of the job there is around a machine. Less is better, from the first place on.
type thinness [maxLevels]int32

// thinnessOf counts the job's tasks at the levels that are to be even, and on the machine.
// At any other level, it only matters whether the domain is new to the job.
func (s *search) thinnessOf(e *entry) (t thinness) {
	last := len(s.layout.even) - 1
	deepest := last
	for !s.layout.even[deepest] {
		deepest--
	}

	for level := range min(s.spreadLevels, last) {
		live, _, _ := s.around(level, s.domainOf(level, e))
		if !s.layout.even[level] {
			live = min(live, 1)
		}
		if level <= deepest {
			t[level] = live
		} else {
			t[level+1] = live
		}
	}
	if s.spreadLevels > last {
		t[min(deepest+1, last)], _ = e.counts(s.request)
	}
	return t
}

func (s *search) domainOf(level int, e *entry) *domain {
	if level < len(s.layout.labels) {
		return s.layout.labels[level].domain(e)
	}
	return e.domains[level-len(s.layout.labels)]
}

// around returns the job's tallies in a domain and, in a pool, how many machines are held there.
func (s *search) around(level int, d *domain) (live, held int32, machines int) {
	if s.home == nil {
		live, held = d.counts(s.request)
		return live, held, 0
	}

	if d.request != s.request {
		d.request, d.twin = s.request, s.home.index.byPath[d.name]
		if level < len(s.layout.labels) {
			d.twin = s.home.layout.labels[level].domains[d.name]
		}
	}
	if d.twin == nil {
		return 0, 0, 0
	}
	live, held = d.twin.counts(s.home.request)
	return live, held, d.twin.machines
}

// improve returns a machine of the pool, moved into the index, if that is better than the best of the index.
func (s *search) improve(best candidate, task Task) candidate {
	t := s.taker
	if t.exhausted || (best.entry != nil && t.Frugal) {
		return best
	}
	if t.search == nil {
		t.search = t.Index.newPoolSearch(t.request, s)
	}

	var own thinness
	if best.entry != nil {
		own = s.thinnessOf(best.entry)
		if tiers := t.search.layout.tiers; len(tiers) == 0 || (own == thinness{} && best.clash == 0 && best.score >= tiers[0].score) {
			return best
		}
	}

	if !t.findSpare(task) {
		return best
	}
	if best.entry != nil {
		spare, held := liking(t.spare.score), liking(best.score)
		// A free machine has no neighbours.
		if cmp.Or(cmp.Compare(spare, held), slices.Compare(own[:], t.thinness[:]), best.clash) <= 0 {
			return best
		}
	}
	return candidate{entry: s.takeSpare(), offer: offer{device: anyDevice}}
}

func (t *taker) findSpare(task Task) bool {
	if e := t.spare.entry; e == nil || t.search.thinnessOf(e) != t.thinness || !t.Limits.Allows(e.machine()) {
		if t.spare = t.search.findAvoiding(task); t.spare.entry == nil {
			t.exhausted = true
			return false
		}
		t.thinness = t.search.thinnessOf(t.spare.entry)
	}
	return true
}

func (x *Index) newPoolSearch(request *Request, home *search) *search {
	s := x.beginSearch(request, home.index)
	s.home, s.bounds = home, request.Pool.Limits
	return s
}

func (s *search) takeSpare() *entry {
	t := s.taker
	spare := t.spare.entry
	t.spare = candidate{}

	room, chill := spare.room, spare.chill
	free := Machine{ID: spare.id, Name: spare.name, Facts: spare.facts, Room: &room}
	for level := range len(s.layout.even) - 1 {
		t.search.domainOf(level, spare).request = 0 // It may be about to get a twin.
	}
	if t.search.layout.passing {
		t.search.layout.remove(spare)
	}
	t.Index.Remove(free.ID)
	t.Index.mix.count(t.search.shape, 1)

	s.index.Set(t.Take(free))
	free.Chill = chill
	s.index.note(change{pool: t.Index, taken: free})

	e := s.index.entries[free.ID]
	if s.layout.passing {
		s.layout.add(e)
	}
	s.reopen(e)
	return e
}

// reopen forgets what the search has learnt of the nodes above a machine that has just been added.
func (s *search) reopen(e *entry) {
	score := s.layout.scoreOf(e)
	n := s.layout.tiers[slices.IndexFunc(s.layout.tiers, func(t tier) bool { return t.score == score })].root

	for level := 0; ; level++ {
		n.progress = progress{}
		if n.children == nil {
			return
		}
		at, _ := slices.BinarySearchFunc(n.children, s.domainOf(level, e), compareDomain)
		n = n.children[at]
	}
}
