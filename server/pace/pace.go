// Package pace says when a control loop runs next: on a tick, on a change, or at the time that its core has asked for.
// It knows nothing of what a loop does. A pure core may use only Earlier and RetryPause, which read no clock.
package pace

import (
	"context"
	"iter"
	"time"
)

// RetryPause is how long a loop waits after a step that was not committed, unless a change wakes it sooner.
const RetryPause = 100 * time.Millisecond

// Earlier returns the first of two times to wake at. The zero time stands for never.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

// Alarm returns a channel that is ready at the time, or for the zero time never.
func Alarm(at time.Time) <-chan time.Time {
	if at.IsZero() {
		return nil
	}
	return time.After(time.Until(at))
}

// Wait returns on a change, at the time unless that is zero, or when ctx ends.
func Wait(ctx context.Context, changed <-chan struct{}, wake time.Time) {
	select {
	case <-ctx.Done():
	case <-changed:
	case <-Alarm(wake):
	}
}

// Await waits for a signal. It returns false if ctx ends first.
func Await[T any](ctx context.Context, signal <-chan T) bool {
	select {
	case <-ctx.Done():
		return false
	case <-signal:
		return true
	}
}

// Sleep waits for so long, and reports whether ctx still lasts.
func Sleep(ctx context.Context, pause time.Duration) bool {
	return Await(ctx, time.After(pause)) && ctx.Err() == nil
}

// Every yields once in each interval, beginning after the first, until ctx ends. A round that is slow misses ticks.
func Every(ctx context.Context, interval time.Duration) iter.Seq[struct{}] {
	return func(yield func(struct{}) bool) {
		ticks := time.Tick(interval)
		for Await(ctx, ticks) {
			if !yield(struct{}{}) {
				return
			}
		}
	}
}
