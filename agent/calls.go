package agent

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/twine/twine/agent/reconcile"
)

// finishWait is how long a stopping agent waits for its last calls. A batch run
// that is stored as launched and never reaches the supervisor counts as lost.
const finishWait = 2 * time.Second

// calls makes the calls to the supervisor: in order for one placement, and side
// by side for several, so that one slow call holds up nothing else.
type calls struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mutex sync.Mutex
	// queues are keyed by a placement's first run. The head of each is under way.
	queues map[reconcile.Key][]call
}

type call struct {
	verb string
	key  reconcile.Key
	do   func(context.Context)
}

func newCalls() *calls {
	ctx, cancel := context.WithCancel(context.Background())
	return &calls{ctx: ctx, cancel: cancel, queues: map[reconcile.Key][]call{}}
}

// add drops a call that is in the queue already, which bounds the queue while the supervisor hangs.
func (c *calls) add(verb string, key reconcile.Key, do func(context.Context)) {
	c.mutex.Lock()
	defer c.mutex.Unlock()

	placement := key
	placement.Run.Attempt = 0
	queue := c.queues[placement]
	if slices.ContainsFunc(queue, func(queued call) bool { return queued.verb == verb && queued.key == key }) {
		return
	}

	added := call{verb: verb, key: key, do: do}
	c.queues[placement] = append(queue, added)
	if len(queue) == 0 {
		c.running.Go(func() {
			for next, more := added, true; more; next, more = c.advance(placement) {
				next.do(c.ctx)
			}
		})
	}
}

func (c *calls) advance(placement reconcile.Key) (call, bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()

	rest := c.queues[placement][1:]
	if len(rest) == 0 {
		delete(c.queues, placement)
		return call{}, false
	}
	c.queues[placement] = rest
	return rest[0], true
}

func (c *calls) finish() {
	defer c.cancel()
	defer time.AfterFunc(finishWait, c.cancel).Stop()
	c.running.Wait()
}
