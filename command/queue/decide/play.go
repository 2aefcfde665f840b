package decide

import (
	"container/heap"
	"math"
	"slices"
	"time"
)

const (
	// startup is how long a worker is taken to need from being asked for until it takes items.
	startup = 3 * time.Second
	never   = time.Duration(math.MaxInt64 / 4)
)

// outcome is what happens from a snapshot on, with some number of workers and no new item.
type outcome struct {
	// starts is by the index of an item that waits, and ends by that of a set.
	starts, ends []time.Duration
}

// release is room that comes free: that of an item which ends or, with no lane, that of new workers.
type release struct {
	at   time.Duration
	room Room
	lane *copiedLane
}

type releases []release

func (r releases) Len() int           { return len(r) }
func (r releases) Less(i, j int) bool { return r[i].at < r[j].at }
func (r releases) Swap(i, j int)      { r[i], r[j] = r[j], r[i] }

// Push and Pop only change the length, which spares boxing each element.
func (r *releases) Push(any) { *r = append(*r, release{}) }
func (r *releases) Pop() any {
	*r = (*r)[:len(*r)-1]
	return nil
}

func (r *releases) add(next release) {
	*r = append(*r, next)
	heap.Fix(r, len(*r)-1)
}

// player hands out the workers' room, as one sum, by the rule of Dispatch.
type player struct {
	outcome

	lanes       []copiedLane
	total, free Room
	clock       time.Duration
	coming      releases
}

func (s *Snapshot) play(workers int) outcome {
	present := min(workers, s.present)
	p := &player{lanes: slices.Clone(s.lanes), total: s.worker.times(workers), free: s.worker.times(present)}
	p.starts, p.ends = make([]time.Duration, len(s.waiting)), make([]time.Duration, len(s.sets))

	p.coming.add(release{at: startup, room: s.worker.times(workers - present)})
	for i := range s.running {
		p.start(&s.running[i])
	}

	for l := p.next(); l != nil; l = p.next() {
		item := &s.waiting[l.next]
		if !p.free.Holds(item.need) && len(p.coming) > 0 {
			p.advance()
			continue
		}
		if !p.free.Holds(item.need) {
			p.clock = never
		}

		p.starts[l.next] = p.clock
		p.start(item)
		l.next++
	}
	return p.outcome
}

func (p *player) next() (best *copiedLane) {
	var lowest int64
	for i := range p.lanes {
		if l := &p.lanes[i]; l.next < l.end {
			if rank := l.rank(p.total); best == nil || rank < lowest {
				best, lowest = l, rank
			}
		}
	}
	return best
}

func (p *player) start(item *copiedItem) {
	l, end := &p.lanes[item.lane], min(never, p.clock+item.lasts)
	p.free, l.used, p.ends[item.set] = p.free.minus(item.need), l.used.plus(item.need), max(p.ends[item.set], end)
	p.coming.add(release{at: end, room: item.need, lane: l})
}

// advance takes all that comes free at the next moment, so that their order does not matter.
func (p *player) advance() {
	for p.clock = p.coming[0].at; len(p.coming) > 0 && p.coming[0].at == p.clock; heap.Pop(&p.coming) {
		next := p.coming[0]
		if p.free = p.free.plus(next.room); next.lane != nil {
			next.lane.used = next.lane.used.minus(next.room)
		}
	}
}
