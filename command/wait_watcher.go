package command

import (
	"context"
	"slices"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

const (
	// watchedTasks is the page of tasks in which failures are seen as they happen.
	watchedTasks = 200

	// A watcher rests between reads, and longer after a long list.
	watchRest        = 50 * time.Millisecond
	watchRestPerItem = 50 * time.Microsecond

	// Of many jobs, a few unfinished ones are read whole now and then, to learn why they wait.
	sampledJobs    = 3
	sampleInterval = time.Second
)

// sighting is what one read showed of one job.
type sighting struct {
	id structs.JobID
	// status is nil if the job does not exist.
	status *structs.JobStatus
	// detailed says that status holds more than its JobSummary.
	detailed bool
	stale    bool
}

// update is the result of one read.
type update struct {
	sightings []sighting
	err       error
}

// watcher reads jobs for as long as its context lasts.
type watcher struct {
	client  *api.Client
	updates chan update
}

// publish hands over an update and rests. It reports whether to go on.
func (w watcher) publish(ctx context.Context, u update, rest time.Duration) bool {
	if ctx.Err() != nil {
		return false
	}

	select {
	case w.updates <- u:
	case <-ctx.Done():
	}
	pauseFor(ctx, rest)
	return ctx.Err() == nil
}

func (w watcher) watchJob(ctx context.Context, id structs.JobID) {
	for cursor := ""; ; {
		var u update
		u, cursor = w.readJob(ctx, id, cursor)

		// Only an answer has a cursor to block on.
		rest := watchRest
		if cursor == "" {
			rest = time.Second
		}
		if !w.publish(ctx, u, rest) {
			return
		}
	}
}

func (w watcher) readJob(ctx context.Context, id structs.JobID, cursor string) (update, string) {
	// The wait is short so that a server which has been cut off from its leader is soon left.
	options := api.ReadOptions{Cursor: cursor, Wait: 5 * time.Second, Limit: watchedTasks}
	status, meta, err := w.client.JobStatus(ctx, id, options)

	seen := sighting{id: id, stale: meta.Stale}
	switch {
	case err == nil:
		seen.status, seen.detailed = &status, true
	case structs.CodeOf(err) != structs.CodeNotFound:
		return update{err: err}, ""
	}
	return update{sightings: []sighting{seen}}, meta.Cursor
}

// watchList follows any number of jobs with one read of the list at a time.
func (w watcher) watchList(ctx context.Context, ids []structs.JobID) {
	entitlement := ids[0].Entitlement
	if slices.ContainsFunc(ids, func(id structs.JobID) bool { return id.Entitlement != entitlement }) {
		entitlement = ""
	}

	cursor, sampled := "", time.Now()
	for {
		listed, meta, err := w.readList(ctx, entitlement, cursor)
		cursor = meta.Cursor

		u := update{err: err}
		if err == nil {
			for _, id := range ids {
				u.sightings = append(u.sightings, sighting{id: id, status: listed[id], stale: meta.Stale})
			}
		}
		if time.Since(sampled) >= sampleInterval {
			w.sample(ctx, u.sightings)
			sampled = time.Now()
		}

		if !w.publish(ctx, u, watchRest+time.Duration(len(listed))*watchRestPerItem) {
			return
		}
	}
}

// readList returns a cursor only for a list of one page, since a change to a later page would not end the block.
func (w watcher) readList(
	ctx context.Context, entitlement, cursor string,
) (listed map[structs.JobID]*structs.JobStatus, whole api.Meta, err error) {
	listed = map[structs.JobID]*structs.JobStatus{}
	options := api.ReadOptions{Cursor: cursor, Wait: sampleInterval, Limit: structs.MaxPageLimit}
	for {
		jobs, meta, err := w.client.Jobs(ctx, entitlement, options)
		if err != nil {
			return nil, api.Meta{}, err
		}

		for _, job := range jobs {
			listed[structs.JobID{Entitlement: job.Entitlement, Name: job.Name}] = &structs.JobStatus{JobSummary: job}
		}
		whole.Stale = whole.Stale || meta.Stale

		if meta.NextPage == "" {
			if options.Page == "" {
				whole.Cursor = meta.Cursor
			}
			return listed, whole, nil
		}
		options.Page, options.Cursor = meta.NextPage, ""
	}
}

// sample replaces the first few sightings of unfinished jobs by detailed ones.
func (w watcher) sample(ctx context.Context, sightings []sighting) {
	left := sampledJobs
	for i, seen := range sightings {
		if seen.status == nil || seen.status.Rollout.State != structs.RolloutRunning {
			continue
		}

		if u, _ := w.readJob(ctx, seen.id, ""); u.err == nil {
			sightings[i] = u.sightings[0]
		}
		if left--; left == 0 {
			return
		}
	}
}
