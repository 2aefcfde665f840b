package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/twine/twine/agent/logs"
	"github.com/twine/twine/structs"
)

// Logs are pruned this often while tasks leave, and else now and then for their age.
const (
	minPruneInterval = 10 * time.Second
	maxPruneInterval = time.Hour
)

// keepHouse returns when it is time to exit.
func (s *server) keepHouse(ctx context.Context) {
	ticker := time.NewTicker(s.timings.tick)
	defer ticker.Stop()

	var pruned time.Time
	for needed := time.Now(); ; {
		select {
		case <-ticker.C:
		case <-s.exit:
			return
		case <-ctx.Done():
			if s.ephemeral.Load() {
				s.shutdownUnasked("it was told to exit")
			}
			return
		}

		// With the records gone, no agent could ever find these tasks again.
		if _, err := os.Stat(runsDir); errors.Is(err, fs.ErrNotExist) {
			s.shutdownUnasked("its directory was deleted")
			return
		}

		for _, r := range s.allRuns() {
			r.catchUp()
		}
		if inUse, closed := s.closeIfUnused(time.Since(needed) >= s.timings.idle); closed {
			return
		} else if inUse {
			needed = time.Now()
		}

		since := time.Since(pruned)
		if since >= maxPruneInterval || since >= minPruneInterval && s.pruneWanted.Swap(false) {
			s.pruneLogs()
			pruned = time.Now()
		}
	}
}

func (s *server) closeIfUnused(due bool) (inUse, closed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()

	if s.closing || len(s.agents) > 0 || s.anyRunning() {
		return true, false
	}
	for _, r := range s.runs {
		// An exit that the disk refused lives only in this process.
		if r.unsaved.Load() {
			return true, false
		}
	}
	s.closing = due
	return false, due
}

func (s *server) pruneLogs() {
	var present []structs.TaskID
	for _, r := range s.allRuns() {
		present = append(present, r.key.Task)
	}
	if err := s.logs.Prune(present, logs.DefaultRetention); err != nil {
		s.logger.Warn("cannot delete old logs", "error", err)
	}
}

func (s *server) shutdownUnasked(reason string) {
	s.logger.Info("stopping all tasks", "reason", reason)
	if err := s.shutdownOnce(); err != nil {
		s.logger.Error("the shutdown left something behind", "error", err)
	}
}

// shutdown ends and removes every run. One that cannot be killed keeps its record, for the next supervisor.
func (s *server) shutdown() error {
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()

	if s.ephemeral.Load() {
		defer time.AfterFunc(ephemeralGrace, func() { close(s.hurry) }).Stop()
	}

	runs := s.allRuns()
	for _, r := range runs {
		r.stop(structs.ExitStopped, "")
	}

	var stuck []error
	for _, r := range runs {
		select {
		case <-r.ended:
		case <-r.stuck:
		}
		if !r.hasEnded() {
			stuck = append(stuck, fmt.Errorf("a process of %s cannot be killed", r.key))
		}
	}

	var failures []error
	for _, r := range runs {
		if r.hasEnded() {
			failures = append(failures, s.removePlacement(r.key))
		}
	}
	if len(stuck) == 0 {
		failures = append(failures, s.taskDirs.removeAll())
	}
	return errors.Join(append(stuck, failures...)...)
}
