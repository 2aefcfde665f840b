// Package check probes the health of runs. It owns when and how a probe is
// made. It must not know what a failure leads to, or how a command is run in a task.
package check

import (
	"context"
	"errors"
	"time"

	"github.com/twine/twine/structs"
)

// firstDelay is the shortest wait between the probes of a young run.
const firstDelay = 25 * time.Millisecond

// ErrNoVerdict is what Exec wraps when the command could not be tried, for a
// reason that says nothing of the task.
var ErrNoVerdict = errors.New("the check could not be made")

// Target is the run that a check probes.
type Target struct {
	// Host is the address that the task listens on, and Ports are its ports by name.
	Host      string
	Ports     map[string]int
	StartedAt time.Time
	// Exec runs a command in the task, and returns its exit code and output.
	Exec func(ctx context.Context, command []string, timeout time.Duration) (code int, output string, err error)
}

// Watch probes until ctx ends. It reports each failure with its reason, and a
// pass as nil. A pass that follows a pass is no news, and is left out.
func Watch(ctx context.Context, check structs.Check, target Target, report func(failure error)) {
	var passing, hasPassed bool
	for {
		failure := probe(ctx, check, target)
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(failure, ErrNoVerdict):
		case failure != nil:
			passing = false
			report(failure)
		case !passing:
			passing, hasPassed = true, true
			report(nil)
		}

		select {
		case <-ctx.Done():
			return
		case <-time.After(delay(check.Interval.Std(), time.Since(target.StartedAt), hasPassed)):
		}
	}
}

// delay is the wait for the next probe. Until the first pass it is a quarter of
// the run's age, so that a rollout notices a task soon after it is ready. An
// old run that a new agent adopts is thus probed at the usual pace.
func delay(interval, age time.Duration, hasPassed bool) time.Duration {
	if hasPassed {
		return interval
	}
	return min(max(age/4, firstDelay), interval)
}
