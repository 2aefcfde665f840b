package fsm

import (
	"context"
	"fmt"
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

	topics []Topic
	key    string

	mutex sync.Mutex
	// commits has the changes of each, which other feeds may share, and count is their number.
	commits    [][]Change
	count      int
	everything bool
}

// Feed returns a Feed of the topics, which lasts until ctx ends.
func (s *Store[S]) Feed(ctx context.Context, topics ...Topic) *Feed {
	w := &s.watchers
	feed := &Feed{Ready: make(chan struct{}, 1), topics: topics, key: fmt.Sprint(topics)}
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
	// List has a change once for each commit that made it. Nobody may write to it.
	List []Change
	// Everything says that anything may have changed. It is so at first, and after a restore.
	Everything bool
}

// Take returns the changes since the last call. A state that is read after it includes them.
func (f *Feed) Take() Changes {
	f.mutex.Lock()
	defer f.mutex.Unlock()

	taken := Changes{Everything: f.everything}
	if len(f.commits) == 1 {
		taken.List = f.commits[0]
	} else {
		taken.List = slices.Concat(f.commits...)
	}
	f.commits, f.count, f.everything = nil, 0, false
	return taken
}

// notifyFeeds picks a commit's changes once for all the feeds of the same topics.
func notifyFeeds(feeds map[*Feed]struct{}, changes []Change) {
	picked := map[string][]Change{}
	for feed := range feeds {
		wanted, known := picked[feed.key]
		if !known {
			for _, change := range changes {
				if slices.Contains(feed.topics, change.Topic) {
					wanted = append(wanted, change)
				}
			}
			picked[feed.key] = wanted
		}
		if len(wanted) > 0 {
			feed.add(wanted)
		}
	}
}

func (f *Feed) add(changes []Change) {
	f.mutex.Lock()
	defer f.mutex.Unlock()

	if f.commits, f.count = append(f.commits, changes), f.count+len(changes); f.count > maxFeedChanges {
		f.commits, f.count, f.everything = nil, 0, true
	}
	Signal(f.Ready)
}

func (f *Feed) reset() {
	f.mutex.Lock()
	defer f.mutex.Unlock()

	f.commits, f.count, f.everything = nil, 0, true
	Signal(f.Ready)
}
