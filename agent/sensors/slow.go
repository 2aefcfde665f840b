package sensors

import (
	"context"
	"time"
)

const (
	// briefWait lets a sensor that is quick answer the very call that asked it.
	briefWait = 20 * time.Millisecond
	// staleAfter is how long the last answer stands while the next is overdue.
	staleAfter = 5 * time.Second
)

// slowSensor asks on the side, since firmware and drivers can take seconds or hang. One question is open at most.
type slowSensor struct {
	name     string
	interval time.Duration
	ask      func(context.Context) Figure

	last    Figure
	askedAt time.Time
	// answer is nil unless a question is open.
	answer chan Figure
}

func (s *slowSensor) read(ctx context.Context, now time.Time) Figure {
	select {
	case s.last = <-s.answer:
		s.answer = nil
	default:
	}

	if s.answer == nil && now.Sub(s.askedAt) >= s.interval {
		answer := make(chan Figure, 1)
		go func() { answer <- s.ask(ctx) }()

		select {
		case s.last = <-answer:
		case <-time.After(briefWait):
			s.answer = answer
		}
		s.askedAt = now
	}

	if s.answer != nil && now.Sub(s.askedAt) >= staleAfter {
		s.last = failed("%s has given no answer for over %s", s.name, staleAfter)
	}
	return s.last
}
