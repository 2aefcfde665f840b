package decide

import "time"

// Dispatch places all the items that can start now, and returns them. No item is bound to a worker before that has room for it.
//
// When the item whose turn it is fits nowhere, the worker that is nearest to having room is held for it, and other
// users go on to the rest. So small items neither starve a large one, nor wait for it while workers are idle.
func (p *Pool) Dispatch(now time.Time) (started []*Item) {
	for _, l := range p.lanes {
		l.blocked = false
	}

	var passed *Item
	var held *Worker
	for l, item := p.next(); l != nil; l, item = p.next() {
		if passed != nil && held == nil && p.free.Holds(item.Need) {
			held = p.nearest(passed.Need)
		}

		if worker := p.firstFit(item.Need, held); worker != nil {
			p.Place(item, worker, now)
			started = append(started, item)
		} else if l.blocked = true; passed == nil {
			passed = item
		}
	}
	return started
}

// next returns the lane whose turn it is, and its first item. Of equals, the older item wins.
func (p *Pool) next() (best *lane, first *Item) {
	var lowest int64
	for _, l := range p.lanes {
		item, waits := l.waiting.Min()
		if !waits || l.blocked {
			continue
		}
		if rank := l.rank(p.total); best == nil || rank < lowest || rank == lowest && item.ID < first.ID {
			best, first, lowest = l, item, rank
		}
	}
	return best, first
}

func (p *Pool) firstFit(need Room, except *Worker) *Worker {
	if !p.free.Holds(need) {
		return nil
	}

	for _, worker := range p.workers {
		if worker != except && worker.free.Holds(need) {
			return worker
		}
	}
	return nil
}

func (p *Pool) nearest(need Room) (best *Worker) {
	var most int64
	for _, worker := range p.workers {
		if has := worker.free.partOf(need); worker.Offer.Holds(need) && (best == nil || has > most) {
			best, most = worker, has
		}
	}
	return best
}
