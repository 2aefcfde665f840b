package decide

import (
	"slices"
	"sort"
	"time"
)

// marginPercent is the part of a set's time that is kept for wrong estimates and lost workers.
const marginPercent = 20

// Supply bounds the workers that a forecast may count on.
type Supply struct {
	// Least are there or on their way, and Most is all that can be had.
	Least, Most int
}

// Forecast says how many workers a snapshot's items need, and how they fare with those.
type Forecast struct {
	// Needed is the fewest that meet every deadline and the target wait, or else come as near as all that can be had.
	Needed int

	snapshot *Snapshot
	expected outcome
	best     outcome
	most     int
}

// Forecast plays the snapshot forward, once for each step of a binary search.
func (s *Snapshot) Forecast(supply Supply) *Forecast {
	played := map[int]outcome{}
	play := func(workers int) outcome {
		if _, known := played[workers]; !known {
			played[workers] = s.play(workers)
		}
		return played[workers]
	}

	f := &Forecast{snapshot: s, best: play(supply.Most), most: supply.Most}
	least := s.occupied()
	f.Needed = least + sort.Search(max(0, supply.Most-least), func(more int) bool { return s.suffices(play(least+more), f.best) })
	f.expected = play(min(max(f.Needed, supply.Least), supply.Most))
	return f
}

// occupied returns how many workers the running items fill, and at least one if any item waits.
func (s *Snapshot) occupied() int {
	var used Room
	for i := range s.running {
		used = used.plus(s.running[i].need)
	}
	return max(min(1, len(s.waiting)), int((used.shareOf(s.worker)+whole-1)/whole))
}

func (s *Snapshot) suffices(with, best outcome) bool {
	for i := range s.waiting {
		item := &s.waiting[i]
		if s.sets[item.set].Deadline.IsZero() && with.starts[i] > max(item.startBy, nearly(best.starts[i])) {
			return false
		}
	}

	for i, set := range s.sets {
		if set.Deadline.IsZero() {
			continue
		}
		aim := set.Deadline.Sub(s.now) - set.Deadline.Sub(set.Created)/100*marginPercent
		if with.ends[i] > max(aim, best.ends[i]) {
			return false
		}
	}
	return true
}

// nearly is as good as the best, since no worker is worth starting for a gain that is small beside its startup.
func nearly(best time.Duration) time.Duration { return best + startup/10 }

// Wait returns how long it is until all that wait have started, unless no worker is to be had.
func (f *Forecast) Wait() (_ time.Duration, known bool) {
	if len(f.expected.starts) == 0 {
		return 0, true
	}
	last := slices.Max(f.expected.starts)
	return last, last < never
}

// UntilStarted returns how long it is until so many of those that wait have started, unless they never do.
func (f *Forecast) UntilStarted(count int) (_ time.Duration, known bool) {
	starts := f.expected.starts
	if len(starts) == 0 {
		return 0, false
	}
	if !slices.IsSorted(starts) {
		starts = slices.Sorted(slices.Values(starts))
	}

	wait := starts[min(max(count, 1), len(starts))-1]
	return wait, wait < never
}

// Publish writes the expected times into the items and their sets. Unlike the rest, it must not run beside the pool's methods.
// A set that also has items in the pool of an earlier forecast keeps the worse of the two.
func (f *Forecast) Publish(earlier *Forecast) {
	s, shared := f.snapshot, map[*Set]bool{}
	if earlier != nil {
		for _, set := range earlier.snapshot.sets {
			shared[set.Set] = true
		}
	}

	firsts := slices.Repeat([]time.Duration{never}, len(s.sets))
	for i, start := range f.expected.starts {
		copied := &s.waiting[i]
		if firsts[copied.set] = min(firsts[copied.set], start); copied.item.Worker == nil {
			copied.item.ExpectedStart = s.instant(start)
		}
	}

	for i, set := range s.sets {
		// A guess is good enough to scale by, and not to tell anybody.
		var end time.Time
		if !set.guessed {
			end = s.instant(f.expected.ends[i])
		}
		if shared[set.Set] && (set.ExpectedEnd.IsZero() || !end.IsZero() && end.Before(set.ExpectedEnd)) {
			continue
		}

		unreachable := f.best.ends[i] > set.Deadline.Sub(s.now) && (!set.guessed || f.best.ends[i] == never)
		set.ExpectedStart, set.ExpectedEnd = s.instant(firsts[i]), end
		set.Hopeless, set.Most = !set.Deadline.IsZero() && unreachable, f.most
	}
}

func (s *Snapshot) instant(after time.Duration) time.Time {
	if after >= never {
		return time.Time{}
	}
	return s.now.Add(after)
}
