package simtest

import (
	"container/heap"
	"time"
)

// timeline is virtual time, and what is due to happen in it.
type timeline struct {
	now    time.Duration
	queue  eventQueue
	queued int
	fired  int
}

type event struct {
	at time.Duration
	// order breaks ties, so that what was asked for first happens first.
	order int
	// owner is nil for what happens to the world at large.
	owner *life
	do    func()
}

func (t *timeline) after(wait time.Duration, do func()) { t.schedule(nil, wait, do) }

func (t *timeline) schedule(owner *life, wait time.Duration, do func()) {
	t.queued++
	heap.Push(&t.queue, &event{at: t.now + max(wait, 0), order: t.queued, owner: owner, do: do})
}

func (t *timeline) runFor(span time.Duration) {
	end := t.now + span
	for len(t.queue) > 0 && t.queue[0].at <= end {
		next, _ := heap.Pop(&t.queue).(*event)
		t.now = next.at

		switch owner := next.owner; {
		case owner != nil && !owner.alive():
		case owner != nil && owner.thawsAt() > t.now:
			t.schedule(owner, owner.thawsAt()-t.now, next.do)
		default:
			t.fired++
			next.do()
		}
	}
	t.now = end
}

type eventQueue []*event

func (q eventQueue) Len() int      { return len(q) }
func (q eventQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }

func (q eventQueue) Less(i, j int) bool {
	return q[i].at < q[j].at || q[i].at == q[j].at && q[i].order < q[j].order
}

func (q *eventQueue) Push(value any) {
	added, _ := value.(*event)
	*q = append(*q, added)
}

func (q *eventQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
