package fsm

import (
	"context"
	"slices"
	"sync"
)

// Topic is a kind of Change. Each state machine declares its own.
type Topic string

// Change names something that a command has changed.
type Change struct {
	Topic       Topic
	Entitlement string
	Name        string
}

// changeList is a set that keeps the order of arrival, so that whatever is driven
// by changes is deterministic.
type changeList struct {
	ordered []Change
	seen    map[Change]struct{}
}

func (l *changeList) add(changes ...Change) {
	for _, change := range changes {
		if _, repeated := l.seen[change]; repeated {
			continue
		}
		if l.seen == nil {
			l.seen = map[Change]struct{}{}
		}
		l.seen[change] = struct{}{}
		l.ordered = append(l.ordered, change)
	}
}

type watchers struct {
	mutex   sync.Mutex
	signals map[Change]map[*watcher]struct{}
	feeds   map[*Feed]struct{}
}

type watcher struct{ signal chan<- struct{} }

// Watch sends on signal, without blocking, after each of the changes until ctx
// ends. A Change with only a Topic stands for all of that topic. The signal should
// have room for one value, and may be shared between stores.
func (s *Store[S]) Watch(ctx context.Context, signal chan<- struct{}, changes ...Change) {
	w, added := &s.watchers, &watcher{signal: signal}

	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.signals == nil {
		w.signals = map[Change]map[*watcher]struct{}{}
	}
	for _, change := range changes {
		if w.signals[change] == nil {
			w.signals[change] = map[*watcher]struct{}{}
		}
		w.signals[change][added] = struct{}{}
	}

	context.AfterFunc(ctx, func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		for _, change := range changes {
			delete(w.signals[change], added)
			if len(w.signals[change]) == 0 {
				delete(w.signals, change)
			}
		}
	})
}

func (w *watchers) notify(changes []Change) {
	if len(changes) == 0 {
		return
	}

	w.mutex.Lock()
	defer w.mutex.Unlock()

	var topics []Topic
	for _, change := range changes {
		if w.wake(change); !slices.Contains(topics, change.Topic) {
			topics = append(topics, change.Topic)
			w.wake(Change{Topic: change.Topic})
		}
	}
	notifyFeeds(w.feeds, changes)
}

func (w *watchers) notifyAll() {
	w.mutex.Lock()
	defer w.mutex.Unlock()

	for change := range w.signals {
		w.wake(change)
	}
	for feed := range w.feeds {
		feed.reset()
	}
}

func (w *watchers) wake(change Change) {
	for watching := range w.signals[change] {
		Signal(watching.signal)
	}
}

// Signal sends on a channel unless it is full.
func Signal(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
