package decide

import "time"

// Snapshot is a copy of a pool, which can be played forward while the pool goes on.
type Snapshot struct {
	now time.Time
	// worker is what each offers, and present counts those that take items.
	worker  Room
	present int

	lanes   []copiedLane
	waiting []copiedItem
	running []copiedItem
	sets    []copiedSet
}

type copiedLane struct {
	claim

	// Its items are those of waiting from next up to end.
	next, end int
}

type copiedItem struct {
	// item is not read, but written to by Publish.
	item      *Item
	lane, set int
	need      Room
	// lasts is from its start or, if it runs, from now.
	lasts time.Duration
	// startBy is when one with no deadline has waited long enough.
	startBy time.Duration
}

type copiedSet struct {
	*Set

	// guessed says that nothing is known of how long some item of it lasts.
	guessed bool
}

type kindInSet struct {
	set  *Set
	kind string
}

// Snapshot takes time in proportion to the items.
func (p *Pool) Snapshot(now time.Time) *Snapshot {
	s := &Snapshot{now: now, worker: Offer(p.spec.WorkerCPU, p.spec.WorkerMemory), present: len(p.workers)}
	s.waiting = make([]copiedItem, 0, p.waiting)
	longest, places := p.longestRunning(now), map[*Set]int{}

	copyOf := func(item *Item) copiedItem {
		at, known := places[item.Set]
		if !known {
			at, places[item.Set], s.sets = len(s.sets), len(s.sets), append(s.sets, copiedSet{Set: item.Set})
		}
		lasts, founded := p.estimates.lasts(item, longest[kindInSet{item.Set, item.Kind}])
		s.sets[at].guessed = s.sets[at].guessed || !founded

		startBy := item.Submitted.Sub(now) + p.spec.TargetWait.Std()
		return copiedItem{item: item, lane: len(s.lanes), set: at, need: item.Need.paddedIn(s.worker), lasts: lasts, startBy: startBy}
	}

	for _, l := range p.lanes {
		first := len(s.waiting)
		l.waiting.Scan(func(item *Item) bool {
			s.waiting = append(s.waiting, copyOf(item))
			return true
		})
		for _, item := range l.running {
			s.running = append(s.running, remainderOf(copyOf(item), now))
		}
		s.lanes = append(s.lanes, copiedLane{claim: claim{weight: l.weight, guarantee: l.guarantee}, next: first, end: len(s.waiting)})
	}
	return s
}

// remainderOf expects of an item that has overrun its estimate as much again, and at least a tenth of what it has taken.
func remainderOf(running copiedItem, now time.Time) copiedItem {
	elapsed := now.Sub(running.item.Started)
	running.lasts = max((running.lasts - elapsed).Abs(), elapsed/10)
	if !running.item.Worker.open {
		running.need = Room{}
	}
	return running
}

func (p *Pool) longestRunning(now time.Time) map[kindInSet]time.Duration {
	longest := map[kindInSet]time.Duration{}
	for _, l := range p.lanes {
		for _, item := range l.running {
			key := kindInSet{item.Set, item.Kind}
			longest[key] = max(longest[key], now.Sub(item.Started))
		}
	}
	return longest
}
