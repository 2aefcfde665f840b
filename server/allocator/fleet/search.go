package fleet

import (
	"math"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// leastLook is the fewest machines that are compared for a task, and in a rack, if so many are as good for its spread.
const leastLook = 6

// maxTurnTakers bounds the siblings that take turns, because each task passes over those that are crowded.
const maxTurnTakers = 64

// search serves one request. It goes down a tree by the least crowded domains, and
// compares a bounded number of the machines that it comes to. It passes over no
// machine until it has found one, so a task that fits is always placed.
type search struct {
	index  *Index
	layout *layout
	spec   *structs.TaskSpec
	shape  *shape
	policy Policy
	bounds Limits
	clash  func(machine string) int
	// taker is set if there is a pool to take from. In the search of that pool, home is the search that takes.
	taker *taker
	home  *search
	// plain says that a machine with the cpu and memory almost surely fits, so only the best gets the whole check.
	plain bool
	// look is how many machines are compared for a task, and least how many in one domain.
	look, least int

	// limits has the max_per of each level of the layout. Crowding counts in its first spreadLevels.
	limits            [maxLevels]int32
	spreadLevels      int
	limited, metLimit bool

	// request marks tallies, and number marks progress and closed machines.
	request, number uint64
	random          uint64
	best            candidate
}

// candidate is a machine that has room. Less crowding is better, then less clash, and then less cost.
type candidate struct {
	entry    *entry
	score    int
	crowding int64
	clash    int
	offer
}

// progress is what a search has learnt of a node. Room only shrinks and counts only
// rise while it lasts, so that holds for its later tasks too.
type progress struct {
	search uint64
	// floor is no more than the crowding of any child or machine that is open.
	floor int64
	// lost is the weight that has been found to be closed.
	lost int32
}

// restart forgets all progress.
func (s *search) restart() {
	s.index.clock++
	s.number = s.index.clock
}

// restartAll forgets the progress in the pool too.
func (s *search) restartAll() {
	s.restart()
	if t := s.taker; t != nil && t.search != nil {
		t.search.restart()
		t.spare, t.exhausted = candidate{}, false
	}
}

// open returns the node's weight that is not known to be closed.
func (s *search) open(n *node) int32 {
	if n.search != s.number {
		return n.weight
	}
	return n.weight - n.lost
}

func (s *search) find(seed uint64) candidate {
	s.random = seed
	for _, t := range s.layout.tiers {
		for {
			s.best = candidate{}
			if s.visit(t.root, 0, s.look, 0) == 0 {
				break
			}
			if !s.plain || s.best.entry.room.Check(s.spec, nil, nil) == fit.Fits {
				s.best.score = t.score
				return s.best
			}
			s.best.entry.closed = s.number
		}
	}
	return candidate{}
}

// visit compares about look machines under n, whose children are at the level, and
// returns how many it did. None means that there is none, and closes n.
func (s *search) visit(n *node, level, look int, crowding int64) int {
	if n.search != s.number {
		n.progress = progress{search: s.number}
	}
	if n.isShort(s.shape) {
		n.floor, n.lost = math.MaxInt64, n.weight
		return 0
	}

	for n.floor < math.MaxInt64 {
		var seen int
		var next int64
		if n.children == nil {
			seen, next = s.visitMachines(n, level, look, crowding)
		} else {
			seen, next = s.visitChildren(n, level, look, crowding)
		}
		if seen > 0 {
			return seen
		}
		n.floor = next
	}

	if n.lost = n.weight; level > len(s.layout.labels) {
		n.noteShortage(s.shape)
	}
	return 0
}

// visitChildren visits the children that are at n's floor. If it sees no machine, next is the new floor.
func (s *search) visitChildren(n *node, level, look int, crowding int64) (seen int, next int64) {
	next = math.MaxInt64
	at := s.start(n, level, len(n.children), look)

	for range n.children {
		child := n.children[at]
		if at++; at == len(n.children) {
			at = 0
		}

		weight := s.open(child)
		if weight <= 0 {
			continue
		}
		own, held := s.crowdingOf(level, child.domain, weight)

		switch {
		case held >= s.limits[level]:
			child.progress, s.metLimit = progress{search: s.number, floor: math.MaxInt64, lost: child.weight}, true
		case own > n.floor:
			next = min(next, own)
			continue
		case s.bounds != nil && s.shut(level, child.domain):
			child.progress = progress{search: s.number, floor: math.MaxInt64, lost: child.weight}
		default:
			seen += s.visit(child, level+1, s.portion(look, child, n), crowding+own)
		}

		s.lose(n, level, weight-s.open(child))
		if seen >= look {
			break
		}
	}
	return seen, next
}

func (s *search) visitMachines(n *node, level, look int, crowding int64) (seen int, next int64) {
	next = math.MaxInt64
	at := s.start(n, level, len(n.entries), look)
	if n.visits++; look <= leastLook && n.visits%uint32(len(n.entries)) == 1 && len(n.entries) <= maxTurnTakers {
		s.index.fetch(n.entries)
	}

	for range n.entries {
		e := n.entries[at]
		if at++; at == len(n.entries) {
			at = 0
		}
		if e.closed == s.number {
			continue
		}

		live, held := e.counts(s.request)
		own := s.crowding(level, int64(live), 1)
		switch full := held >= s.limits[level]; {
		case full || !s.hasRoom(e):
			e.closed, s.metLimit = s.number, s.metLimit || full
			s.lose(n, level, 1)
		case own > n.floor:
			next = min(next, own)
		default:
			s.compare(e, crowding+own)
			if seen++; seen == look {
				return seen, next
			}
		}
	}
	return seen, next
}

// fetch reads a rack's machines as its turn begins. These reads wait for memory all
// at once, where those of the search would wait one after another.
func (x *Index) fetch(entries []*entry) {
	for _, e := range entries {
		x.fetched += int(e.freeMilliCPU)
	}
	for _, e := range entries {
		x.fetched += len(e.id) + int(e.room.Capacity.CPU) + int(e.room.Used.CPU) + e.room.Tasks + len(e.name)
	}
}

// lose takes what has closed among n's children off n's own weight, unless that is 1 regardless.
func (s *search) lose(n *node, childLevel int, weight int32) {
	if weight > 0 && childLevel > 0 && !s.layout.even[childLevel-1] {
		n.lost += weight
	}
}

func (s *search) hasRoom(e *entry) bool {
	return e.freeCPU() >= s.shape.cpu && e.freeMemory >= s.shape.memory &&
		(s.plain || e.room.Check(s.spec, nil, nil) == fit.Fits) && (s.bounds == nil || s.bounds.Allows(e.machine()))
}

func (s *search) compare(e *entry, crowding int64) {
	best := &s.best
	if best.entry != nil && crowding > best.crowding {
		return
	}

	clash := s.clashOn(e)
	if best.entry != nil && crowding == best.crowding && clash > best.clash {
		return
	}

	offer := s.offer(e)
	if s.home != nil && e.hasGPUs && s.shape.gpu == 0 {
		offer.cost += idleGPUCost
	}
	if best.entry == nil || crowding < best.crowding || clash < best.clash || offer.cost < best.cost {
		*best = candidate{entry: e, crowding: crowding, clash: clash, offer: offer}
	}
}

// crowdingOf returns a domain's crowding, and how many of the job's tasks count against its limit.
func (s *search) crowdingOf(level int, d *domain, weight int32) (crowding int64, held int32) {
	if s.home == nil {
		live, held := d.counts(s.request)
		return s.crowding(level, int64(live), weight), held
	}
	live, held, machines := s.around(level, d)
	return s.crowding(level, int64(live)*taskWeight+int64(machines), weight), held
}

// crowding is tasks for each unit of weight. Always taking the least gives every domain
// one task before any has two, and none more than its proportion, rounded up.
func (s *search) crowding(level int, tasks int64, weight int32) int64 {
	switch {
	case tasks == 0 || level >= s.spreadLevels:
		return 0
	case weight == 1:
		return tasks << 24
	}
	return tasks << 24 / int64(weight)
}

// portion returns a child's part of what its parent may look at.
func (s *search) portion(look int, child, parent *node) int {
	if look <= s.least {
		return look
	}
	return max(s.least, (look*int(child.machines)+int(parent.machines)-1)/int(parent.machines))
}

// start returns where among n's children or machines to begin. A policy that packs always looks at the same ones first.
func (s *search) start(n *node, level, count, look int) int {
	if count == 1 || look >= int(n.machines) || s.policy.kind == packing {
		return 0
	}

	// Rows and racks take turns of about one visit for each machine. So the machines in
	// use at one time fit in the processor's cache, however large the fleet is.
	if depth := level - len(s.layout.labels); depth > msbDepth && depth <= rackDepth && count <= maxTurnTakers {
		n.visits++
		return int((s.layout.firstTurn + n.visits/(uint32(n.machines)/uint32(count))) % uint32(count))
	}
	s.random = scramble(s.random + s.number)
	return int(s.random >> 32 * uint64(count) >> 32)
}

// scramble makes numbers that lie close together look unrelated.
func scramble(number uint64) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	number = (number ^ number>>32) * goldenRatio
	return (number ^ number>>29) * goldenRatio
}
