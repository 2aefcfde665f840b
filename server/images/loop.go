package images

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/errgroup"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

const (
	// maxJobs bounds the jobs that are worked on at once, and maxPulls the machines that pull for one.
	maxJobs  = 64
	maxPulls = 32
	// patientTries is how many failures in a row halt a rollout, if none was a plain refusal.
	patientTries = 3

	firstDelay = time.Second
	maxDelay   = time.Minute
	// machineDelay is how often a job that no machine can run looks for one.
	machineDelay = 2 * time.Second
)

// Loop prepares the images of one store's jobs.
type Loop struct {
	Store   *shard.Store
	Log     fsm.Log
	Agents  *Agents
	Metrics *Metrics
}

// worker is the work on one rollout of one version.
type worker struct {
	about  shard.PrepareImages
	cancel context.CancelFunc
}

// Run works for one term of the store's leadership, until ctx ends.
func (l *Loop) Run(ctx context.Context, term uint64) {
	feed, workers, slots := l.Store.Feed(ctx, shard.TopicImages), map[structs.JobID]worker{}, make(chan struct{}, maxJobs)
	var working sync.WaitGroup
	defer working.Wait()

	for ctx.Err() == nil {
		changes := feed.Take()
		state := l.Store.State()
		for id, old := range workers {
			if _, job := state.Job(id); !old.about.IsFor(job) {
				old.cancel()
				delete(workers, id)
			}
		}

		for _, job := range waiting(state, changes) {
			if about := job.Preparation(); workers[about.Job].cancel == nil {
				ctx, cancel := context.WithCancel(ctx)
				workers[about.Job] = worker{about: about, cancel: cancel}
				working.Go(func() { l.work(ctx, term, about, slots) })
			}
		}

		var recheck <-chan time.Time
		if len(workers) > 0 {
			recheck = time.After(firstDelay)
		}
		select {
		case <-ctx.Done():
		case <-feed.Ready:
		case <-recheck:
		}
	}
}

func waiting(state *shard.State, changes fsm.Changes) (jobs []*shard.Job) {
	consider := func(job *shard.Job) {
		if job != nil && job.AwaitsImages() {
			jobs = append(jobs, job)
		}
	}

	if changes.Everything {
		for entitlement := range state.Entitlements() {
			for job := range entitlement.Jobs() {
				consider(job)
			}
		}
	}
	for _, change := range changes.List {
		_, job := state.Job(structs.JobID{Entitlement: change.Entitlement, Name: change.Name})
		consider(job)
	}
	return jobs
}

// work tries until the job has its images or has changed, also after it has halted the rollout.
func (l *Loop) work(ctx context.Context, term uint64, about shard.PrepareImages, slots chan struct{}) {
	commit := func(command shard.PrepareImages) error {
		return fsm.Commit(ctx, l.Log, fsm.Origin{Term: term}, &command, nil)
	}

	for failures, delay := 0, time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}

		// Only Run ends the work, since a job that is frozen for a migration may come back as it was.
		_, job := l.Store.State().Job(about.Job)
		if delay = firstDelay; !about.IsFor(job) {
			continue
		}
		slots <- struct{}{}
		outcome, err := l.try(ctx, job, commit)
		<-slots

		failure, failed := errors.AsType[*Failure](err)
		switch delay = 0; {
		case failed && ctx.Err() == nil:
			l.Metrics.failures.Inc()
			failures++
			outcome.Note, outcome.Halt, delay = failure.Message, failure.Refused || failures >= patientTries, backOff(failures)
			if outcome.Note == job.ImageNote && (!outcome.Halt || job.Rollout.State == structs.RolloutHalted) {
				continue
			}
		case err != nil:
			delay = machineDelay
			continue
		}
		if commit(outcome) != nil {
			delay = max(delay, firstDelay)
		}
	}
}

func backOff(failures int) time.Duration { return min(firstDelay<<min(failures-1, 10), maxDelay) }

// try takes the next step. The digests are committed before any machine pulls them.
func (l *Loop) try(ctx context.Context, job *shard.Job, commit func(shard.PrepareImages) error) (shard.PrepareImages, error) {
	outcome, spec := job.Preparation(), &job.Newest().Spec
	if len(spec.Unpinned()) == 0 {
		err := l.pull(ctx, job, commit)
		outcome.Pulled = err == nil
		return outcome, err
	}

	digests := map[string]string{}
	for _, image := range spec.Unpinned() {
		var err error
		if digests[image], err = l.Agents.Resolve(ctx, spec, image); err != nil {
			return outcome, err
		}
	}
	outcome.Digests = digests
	return outcome, nil
}

// pull passes over a machine that does not answer, or could not run the version: its task is replaced elsewhere, or pulls as it starts.
func (l *Loop) pull(ctx context.Context, job *shard.Job, commit func(shard.PrepareImages) error) error {
	spec := &job.Newest().Spec
	machines, pool := job.Lacking(&spec.TaskSpec), l.Agents.Root.State()
	login, err := l.Agents.loginOf(spec)
	if err != nil {
		return err
	}

	var finished, toldAt atomic.Int64
	tell := func(note string) {
		if now, last := time.Now().UnixNano(), toldAt.Load(); now-last > int64(peer.ProgressInterval/2) && toldAt.CompareAndSwap(last, now) {
			progress := job.Preparation()
			progress.Note = fmt.Sprintf("%s; %d of %d machines are done", note, finished.Load(), len(machines))
			_ = commit(progress) // The next one makes up for it.
		}
	}

	group, pulling := errgroup.WithContext(ctx)
	group.SetLimit(maxPulls)
	var programs fleet.Programs
	for _, id := range machines {
		machine := pool.Machines.Get(id)
		if !mayPull(&programs, machine, spec) || pulling.Err() != nil {
			finished.Add(1)
			continue
		}

		group.Go(func() error {
			defer finished.Add(1)
			call := peer.ImageCall{Pull: spec.Images(), Login: login}
			if _, err := l.Agents.ask(pulling, machine, call, tell); !errors.Is(err, ErrNoMachine) {
				return err
			}
			return nil
		})
	}
	return errors.Join(group.Wait(), ctx.Err())
}

// Metrics counts what a server has seen of images.
type Metrics struct{ failures prometheus.Counter }

// NewMetrics registers the metrics.
func NewMetrics(registerer prometheus.Registerer) *Metrics {
	return &Metrics{failures: promauto.With(registerer).NewCounter(prometheus.CounterOpts{
		Name: "twine_image_failures_total",
		Help: "Tries to look up or pull a new version's images that have failed.",
	})}
}
