package scheduler

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

const (
	// idleRound is the longest time between two rounds.
	idleRound = time.Second
	// setback follows a round of which nothing was kept, so that no disagreement turns into a busy loop.
	setback = 50 * time.Millisecond
	// maxBehind bounds the changes that wait while a round goes on. The server then joins the next ones into one.
	maxBehind = 64
)

// session is one registration. Its copy belongs to the goroutine that decides, so a round takes no lock and sees no change.
type session struct {
	structs.Registration
	client *api.Client
	id     structs.SchedulerID
	logger *slog.Logger

	state *State
	// commits is the scheduler's count as of its last commit.
	commits  uint64
	refusals refusals
}

// run returns why the instance has ceased to be active.
func (s *session) run(ctx context.Context, decide Decide) error {
	defer s.resign(ctx)

	var running sync.WaitGroup
	defer running.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)

	changes := make(chan []structs.SchedulerUpdate, maxBehind)
	running.Go(func() { end(s.renew(ctx)) })
	running.Go(func() { end(s.follow(ctx, changes)) })

	s.state = NewState()
	for wait := true; s.catchUp(ctx, changes, wait); {
		round := s.newRound()
		err := decide(ctx, round)
		if err != nil && !isPassing(err) {
			end(err)
		} else if err != nil {
			s.logger.Warn("a round has failed", "error", err)
		}

		if wait = !round.committed; err != nil || (round.committed && round.kept == 0) {
			sleep(ctx, setback)
		}
	}
	return context.Cause(ctx)
}

// catchUp applies changes until the copy shows the instance's own registration and commits.
// With wait, it first waits a while for one. It reports false once ctx has ended.
func (s *session) catchUp(ctx context.Context, changes <-chan []structs.SchedulerUpdate, wait bool) bool {
	idle := time.After(idleRound)
	for wait || s.state.mark.Fence != s.Fence || s.state.mark.Commits < s.commits {
		select {
		case <-ctx.Done():
			return false
		case <-idle:
		case lines := <-changes:
			s.state.Apply(lines...)
		}
		wait = false
	}

	for range len(changes) {
		s.state.Apply(<-changes...)
	}
	return ctx.Err() == nil
}

// follow passes on the lines of each change together, so that no round sees a part of one.
func (s *session) follow(ctx context.Context, changes chan<- []structs.SchedulerUpdate) error {
	var lines []structs.SchedulerUpdate
	for line, err := range s.client.SchedulerState(ctx, s.id, structs.SchedulerQuery{Follow: true}) {
		if err != nil {
			return err
		}
		if line.Reset {
			lines = nil
		}
		if lines = append(lines, line); line.End == nil {
			continue
		}

		select {
		case <-ctx.Done():
			return ctx.Err()
		case changes <- lines:
			lines = nil
		}
	}
	return structs.Errorf(structs.CodeUnavailable, "the stream of the state has ended")
}

// renew goes on through a cluster's outage, since a new leader waits a whole lease.
func (s *session) renew(ctx context.Context) error {
	const renewalsPerLease = 3

	for {
		sleep(ctx, s.Lease.Std()/renewalsPerLease)
		_, err := s.client.RenewScheduler(ctx, s.id, structs.RenewSchedulerRequest{Fence: s.Fence}, api.WriteOptions{})
		if ctx.Err() != nil || (err != nil && !isPassing(err)) {
			return err
		}
	}
}

func (s *session) resign(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), resignTimeout)
	defer cancel()

	if err := s.client.ResignScheduler(ctx, s.id, structs.ResignSchedulerRequest{Fence: s.Fence}, api.WriteOptions{}); err != nil {
		s.logger.Warn("could not resign, so another instance must wait for the lease", "error", err)
	}
}
