package decide

import "time"

// overdue is how long a worker may be absent before it is no longer counted on.
const overdue = 10 * time.Second

// Scaler chooses the size of a job of workers. It grows at once, and shrinks to the most that was needed during an idle timeout.
type Scaler struct {
	Min, Max    int
	IdleTimeout time.Duration
	// Asked is the job's size. The caller keeps it true.
	Asked int

	// absent has, for each worker that is asked for and takes no items, since when. The oldest come first.
	absent []time.Time
	// spareSince is since when fewer have been needed than are asked for, and peak the most of those.
	spareSince time.Time
	peak       int
}

// Supply takes note of how many workers take items, and returns what a forecast may count on.
func (s *Scaler) Supply(present int, now time.Time) Supply {
	short := max(0, s.Asked-present)
	for s.absent = s.absent[:min(len(s.absent), short)]; len(s.absent) < short; {
		s.absent = append(s.absent, now)
	}

	missing := s.Missing(now)
	return Supply{Least: max(s.Min, s.Asked) - missing, Most: max(0, s.Max-missing)}
}

// Missing counts the workers that are overdue.
func (s *Scaler) Missing(now time.Time) (count int) {
	for count < len(s.absent) && now.Sub(s.absent[count]) >= overdue {
		count++
	}
	return count
}

// Want returns the size for the job. Others are asked for in place of workers that are overdue, such as those of a lost machine.
func (s *Scaler) Want(needed int, now time.Time) int {
	if needed > 0 {
		needed += s.Missing(now)
	}
	needed = min(max(needed, s.Min), s.Max)

	if needed >= s.Asked || s.Asked > s.Max {
		s.spareSince = time.Time{}
		return needed
	}
	if s.spareSince.IsZero() {
		s.spareSince, s.peak = now, needed
	}
	if s.peak = max(s.peak, needed); now.Sub(s.spareSince) < s.IdleTimeout {
		return s.Asked
	}

	s.spareSince = time.Time{}
	return s.peak
}
