package decide

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Recall returns the items to kill for users who have waited too long for their guaranteed share. The caller
// requeues them before its next Dispatch. Nobody is taken below their own guarantee, so two users never recall in turn.
func (p *Pool) Recall(now time.Time) (victims []*Item) {
	var owed []*lane
	for _, l := range p.lanes {
		switch {
		case l.waiting.Len() == 0 || len(p.workers) == 0 || l.rank(p.total) >= 0:
			l.shortSince = time.Time{}
		case l.shortSince.IsZero():
			l.shortSince = now
		case now.Sub(l.shortSince) >= p.spec.RecallAfter.Std():
			owed = append(owed, l)
		}
	}
	if len(owed) == 0 {
		return nil
	}

	r := p.newRecall()
	for _, l := range owed {
		l.waiting.Scan(func(item *Item) bool { return r.used[l].shareOf(p.total) < l.guarantee && r.makeRoom(item) })
	}
	return r.victims
}

// recall is the pool as it will be once its victims have gone.
type recall struct {
	pool *Pool
	free map[*Worker]Room
	used map[*lane]Room
	// youngest has each worker's items, those first that have least to lose.
	youngest map[*Worker][]*Item
	victims  []*Item
}

func (p *Pool) newRecall() *recall {
	r := &recall{pool: p, free: map[*Worker]Room{}, used: map[*lane]Room{}, youngest: map[*Worker][]*Item{}}
	for _, l := range p.lanes {
		r.used[l] = l.used
	}

	for _, worker := range p.workers {
		r.free[worker], r.youngest[worker] = worker.free, slices.SortedFunc(maps.Values(worker.running), byYouth)
	}
	return r
}

func byYouth(a, b *Item) int { return cmp.Or(b.Started.Compare(a.Started), cmp.Compare(b.ID, a.ID)) }

// makeRoom takes the worker that needs the fewest victims, and of those the one whose first is youngest.
func (r *recall) makeRoom(item *Item) bool {
	var best *Worker
	var fewest []*Item
	for _, worker := range r.pool.workers {
		victims, enough := r.victimsOn(worker, item)
		better := len(victims) < len(fewest) || len(victims) == len(fewest) && len(victims) > 0 && byYouth(victims[0], fewest[0]) < 0
		if enough && (best == nil || better) {
			best, fewest = worker, victims
		}
	}
	if best == nil {
		return false
	}

	for _, victim := range fewest {
		r.free[best], r.used[victim.lane] = r.free[best].plus(victim.Need), r.used[victim.lane].minus(victim.Need)
	}
	r.free[best], r.used[item.lane] = r.free[best].minus(item.Need), r.used[item.lane].plus(item.Need)
	r.youngest[best] = slices.DeleteFunc(r.youngest[best], func(other *Item) bool { return slices.Contains(fewest, other) })
	r.victims = append(r.victims, fewest...)
	return true
}

func (r *recall) victimsOn(worker *Worker, item *Item) (victims []*Item, enough bool) {
	free, taken := r.free[worker], map[*lane]Room{}
	for _, other := range r.youngest[worker] {
		if free.Holds(item.Need) {
			break
		}

		loss := taken[other.lane].plus(other.Need)
		if other.lane != item.lane && r.used[other.lane].minus(loss).shareOf(r.pool.total) >= other.lane.guarantee {
			victims, free, taken[other.lane] = append(victims, other), free.plus(other.Need), loss
		}
	}
	return victims, free.Holds(item.Need)
}
