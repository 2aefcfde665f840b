package stream

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/structs"
)

// A watch rests between two looks, so that the changes of a rollout are merged and a large job cannot make it spin.
const (
	leastWatchRest = 50 * time.Millisecond
	staleRetry     = time.Second
)

// Directory is where jobs' members are read.
type Directory interface {
	// Sync returns the groups that this server could not catch up with.
	Sync(ctx context.Context, entitlement, job string) (behind []string)
	WatchService(ctx context.Context, id structs.JobID) <-chan struct{}
	// Members returns news that is Whole.
	Members(id structs.JobID) peer.ServiceNews
}

// hub keeps one watch for each job that any of the server's agents follows.
type hub struct {
	directory Directory

	mutex   sync.Mutex
	watches map[structs.JobID]*watch
}

type watch struct {
	end       context.CancelFunc
	followers map[*outbox]struct{}
	newest    atomic.Pointer[sight]
}

// sight is a job's members at one time.
type sight struct {
	// number rises by one with each sight of a watch, and delta leads here from the one before.
	number       int
	whole, delta peer.ServiceNews
}

func (h *hub) follow(id structs.JobID, follower *outbox) *watch {
	h.mutex.Lock()
	defer h.mutex.Unlock()

	w := h.watches[id]
	if w == nil {
		ctx, end := context.WithCancel(context.Background())
		w = &watch{end: end, followers: map[*outbox]struct{}{}}
		h.watches[id] = w
		go h.run(ctx, id, w)
	}
	w.followers[follower] = struct{}{}
	return w
}

func (h *hub) unfollow(id structs.JobID, follower *outbox) {
	h.mutex.Lock()
	defer h.mutex.Unlock()

	w := h.watches[id]
	if delete(w.followers, follower); len(w.followers) == 0 {
		w.end()
		delete(h.watches, id)
	}
}

func (h *hub) count() float64 {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return float64(len(h.watches))
}

func (h *hub) run(ctx context.Context, id structs.JobID, w *watch) {
	for len(h.directory.Sync(ctx, id.Entitlement, id.Name)) > 0 && ctx.Err() == nil {
		if w.newest.Load() == nil {
			news := h.directory.Members(id)
			news.Stale = true
			h.publish(w, news)
		}
		pace.Sleep(ctx, staleRetry)
	}

	// What must be watched changes when the job moves, so each look has a watch of its own.
	for ctx.Err() == nil {
		looking, stop := context.WithCancel(ctx)
		changed, began := h.directory.WatchService(looking, id), time.Now()
		h.publish(w, h.directory.Members(id))

		rested := time.After(max(leastWatchRest, restFactor*time.Since(began)))
		pace.Await(ctx, changed)
		pace.Await(ctx, rested)
		stop()
	}
}

func (h *hub) publish(w *watch, news peer.ServiceNews) {
	next := &sight{whole: news, delta: news}
	if last := w.newest.Load(); last != nil {
		if reflect.DeepEqual(last.whole, news) {
			return
		}
		next.number, next.delta = last.number+1, difference(last.whole, news)
	}
	w.newest.Store(next)

	h.mutex.Lock()
	defer h.mutex.Unlock()
	for follower := range w.followers {
		follower.touchService(news.Job)
	}
}

// difference returns what leads from one whole to another. An agent may have ignored one that was stale.
func difference(from, to peer.ServiceNews) peer.ServiceNews {
	if from.Stale {
		return to
	}

	had := make(map[int]peer.ServiceMember, len(from.Set))
	for _, member := range from.Set {
		had[member.Index] = member
	}

	delta := to
	delta.Whole, delta.Set = false, nil
	for _, member := range to.Set {
		if !reflect.DeepEqual(had[member.Index], member) {
			delta.Set = append(delta.Set, member)
		}
		delete(had, member.Index)
	}
	for index := range had {
		delta.Gone = append(delta.Gone, index)
	}
	return delta
}
