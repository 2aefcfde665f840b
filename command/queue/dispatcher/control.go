package dispatcher

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twine/twine/api/taskcontrol"
	"github.com/twine/twine/structs"
)

// rollingPart is the part of the workers, as one in so many, that a rollout takes at once.
const rollingPart = 4

// control is the controller of the workers' jobs. A worker that is to stop gets no more items, and may go once it has none.
func (d *dispatcher) control(_ context.Context, request taskcontrol.Request) (answer taskcontrol.Answer, _ error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()

	pools := []*pool{d.guaranteed, d.opportunistic}
	at := slices.IndexFunc(pools, func(p *pool) bool { return p.job.String() == request.Job })
	if at < 0 {
		return answer, fmt.Errorf("this is the dispatcher of queue %s, which has no such workers", d.spec.QueueID)
	}

	now, p := time.Now(), pools[at]
	p.stopping = p.chooseStops(request, now)
	busy, met := p.closeWorkers(request.Unhealthy)

	items := 0
	for _, operation := range request.Request {
		// A worker may have items that the last dispatcher did not store, until it has had time to say so.
		known := met[operation.Task] || now.Sub(d.started) >= returnWithin
		if items += busy[operation.Task]; p.stopping[operation.Task] && busy[operation.Task] == 0 && known {
			answer.Ack = append(answer.Ack, operation.ID)
		}
	}
	d.dispatch(now)

	answer.RetryAfter, answer.Reason = structs.Duration(2*planInterval), "other workers go first"
	if items > 0 {
		answer.Reason = "workers are finishing their items"
	}
	return answer, nil
}

// chooseStops returns the tasks that are to wind down. Those of a rollout take turns, so that the queue goes on.
func (p *pool) chooseStops(request taskcontrol.Request, now time.Time) map[int]bool {
	chosen := map[int]bool{}
	for _, operation := range request.Request {
		if !operation.Cause.Rolls() || p.stopping[operation.Task] || slices.Contains(request.Unhealthy, operation.Task) {
			chosen[operation.Task] = true
		}
	}

	// Workers that never come, for lack of room, must not hold a rollout up.
	present, _, _ := p.Counts()
	turns := max(1, request.Count/rollingPart) - max(len(chosen), request.Count-present-p.scaler.Missing(now))
	for _, operation := range request.Request {
		if !chosen[operation.Task] && turns > 0 {
			chosen[operation.Task], turns = true, turns-1
		}
	}
	return chosen
}

// closeWorkers applies stopping, and returns by index how many items there are and whether a worker is connected.
// A stop that has begun is no longer among the requests, but its task is unhealthy, so that worker stays closed.
func (p *pool) closeWorkers(unhealthy []int) (busy map[int]int, met map[int]bool) {
	busy, met = map[int]int{}, map[int]bool{}
	for _, w := range p.members {
		w.closed = p.stopping[w.Index] || w.closed && slices.Contains(unhealthy, w.Index)
		w.updateOpen()
		busy[w.Index], met[w.Index] = busy[w.Index]+len(w.Items()), met[w.Index] || w.link != nil
	}
	return busy, met
}
