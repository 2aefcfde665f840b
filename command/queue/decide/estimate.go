package decide

import "time"

const (
	// firstGuess is how long an item is taken to last when nothing is known of it.
	firstGuess = time.Second
	// memory is about how many of the latest items an average is of.
	memory = 50
	// maxKinds bounds the kinds that are remembered to twice as many.
	maxKinds = 5000
)

type average struct {
	mean  time.Duration
	count int
}

func (a *average) with(sample time.Duration) *average {
	if a == nil {
		a = &average{}
	}
	a.count = min(a.count+1, memory)
	a.mean += (sample - a.mean) / time.Duration(a.count)
	return a
}

// Estimates learns how long items last. The zero value knows nothing.
type Estimates struct {
	// When recent is full it becomes older, and what was not used since the time before is forgotten.
	recent, older map[string]*average
}

// Learn takes note of an item that has exited by itself. A failure says something of its own set, and nothing of its kind.
func (e *Estimates) Learn(set *Set, kind string, lasted time.Duration, succeeded bool) {
	if set != nil {
		if set.learned == nil {
			set.learned = map[string]*average{}
		}
		if known := set.learned[kind]; known != nil || len(set.learned) < maxKinds {
			set.learned[kind] = known.with(lasted)
		}
	}
	if !succeeded {
		return
	}

	known := e.of(kind)
	if e.recent == nil || len(e.recent) >= maxKinds {
		e.recent, e.older = map[string]*average{}, e.recent
	}
	e.recent[kind] = known.with(lasted)
}

func (e *Estimates) of(kind string) *average {
	if known := e.recent[kind]; known != nil {
		return known
	}
	return e.older[kind]
}

// lasts returns an item's estimate, and whether that is more than a guess. Longest is how long
// the oldest of its set and kind has been running, which corrects all but what the set itself has taught.
func (e *Estimates) lasts(item *Item, longest time.Duration) (_ time.Duration, founded bool) {
	if own := item.Set.learned[item.Kind]; own != nil {
		return own.mean, true
	}
	if item.Hint > 0 {
		return max(item.Hint, longest), true
	}
	if known := e.of(item.Kind); known != nil {
		return max(known.mean, longest), true
	}
	return max(firstGuess, longest), longest >= firstGuess
}
