package fsm

import (
	"context"
	"slices"
	"sync"
)

// maxFeedChanges bounds a Feed. A reader that falls further behind starts over.
const maxFeedChanges = 1 << 20

// Feed collects the changes of some topics for a control loop, so that the loop's
// cost follows change and not the size of the state.
type Feed struct {
	// Ready has a value when Take may have something.
	Ready chan struct{}

	topics     []Topic
	mutex      sync.Mutex
	changes    changeList
	everything bool
}

// Feed returns a Feed of the topics, which lasts until ctx ends.
func (s *Store[S]) Feed(ctx context.Context, topics ...Topic) *Feed {
	w := &s.watchers
	feed := &Feed{Ready: make(chan struct{}, 1), topics: topics}
	feed.reset()

	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.feeds == nil {
		w.feeds = map[*Feed]struct{}{}
	}
	w.feeds[feed] = struct{}{}

	context.AfterFunc(ctx, func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		delete(w.feeds, feed)
	})
	return feed
}

// Changes is what a Feed has collected.
type Changes struct {
	List []Change
	// Everything says that anything may have changed. It is so at first, and after a restore.
	Everything bool
}

// Take returns the changes since the last call. A state that is read after it includes them.
func (f *Feed) Take() Changes {
	f.mutex.Lock()
	defer f.mutex.Unlock()

	taken := Changes{List: f.changes.ordered, Everything: f.everything}
	f.changes, f.everything = changeList{}, false
	return taken
}

func (f *Feed) add(changes []Change) {
	f.mutex.Lock()
	defer f.mutex.Unlock()

	for _, change := range changes {
		if slices.Contains(f.topics, change.Topic) {
			f.changes.add(change)
		}
	}
	if len(f.changes.ordered) > maxFeedChanges {
		f.changes, f.everything = changeList{}, true
	}
	if f.everything || len(f.changes.ordered) > 0 {
		Signal(f.Ready)
	}
}

func (f *Feed) reset() {
	f.mutex.Lock()
	defer f.mutex.Unlock()

	f.changes, f.everything = changeList{}, true
	Signal(f.Ready)
}
