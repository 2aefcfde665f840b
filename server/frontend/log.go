package frontend

import (
	"context"
	"maps"
	"slices"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

// maxLogMachines bounds the connections that one request for logs opens.
const maxLogMachines = 1000

// logRequest is one reading of a job's logs.
type logRequest struct {
	*Frontend

	id    structs.JobID
	query structs.LogQuery
	emit  func([]structs.LogLine) error

	// newest is, for each task, the newest placement that has been given a source.
	newest  map[int]uint64
	sources map[*logSource]struct{}
	// live carries what all sources have after their past lines.
	live chan liveLines
}

// JobLogs emits the lines of a job's tasks, from all their machines. Past lines come in order of time.
func (f *Frontend) JobLogs(
	ctx context.Context, id structs.JobID, query structs.LogQuery, emit func([]structs.LogLine) error,
) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changed := f.WatchJob(ctx, id)

	r := &logRequest{
		Frontend: f, id: id, query: query, emit: emit,
		newest: map[int]uint64{}, sources: map[*logSource]struct{}{}, live: make(chan liveLines),
	}
	runs, err := r.firstRuns()
	if err != nil {
		return err
	}
	if err := emit(nil); err != nil {
		return err
	}

	if err := mergePast(ctx, r.open(ctx, runs, query.Tail), emit); err != nil || !query.Follow {
		return err
	}
	return r.follow(ctx, changed)
}

// firstRuns returns, by machine, the runs that the query starts with.
func (r *logRequest) firstRuns() (map[string][]peer.TaskRun, error) {
	_, job, err := r.job(r.id)
	if err != nil {
		return nil, err
	}
	for _, index := range r.query.Indexes {
		if !job.Has(index) {
			return nil, shard.NoTask(r.id, index)
		}
	}

	runs := map[string][]peer.TaskRun{}
	for index, task := range r.tasks(job) {
		if stay, ok := view.RunOf(task, r.query.Previous); ok {
			r.add(runs, index, stay)
		}
	}

	switch {
	case len(runs) > maxLogMachines:
		return nil, structs.Errorf(structs.CodeTooLarge,
			"the tasks are on %d machines, and one request reads at most %d: choose tasks with -index", len(runs), maxLogMachines)
	case len(runs) == 0 && r.query.Previous:
		return nil, structs.Errorf(structs.CodeNotFound, "there is no previous run: no chosen task of %s has run twice", r.id)
	case len(runs) == 0 && !r.query.Follow:
		return nil, structs.Errorf(structs.CodeNotFound,
			"there are no logs yet: no chosen task of %s has started, and `twine job status` says why", r.id)
	}
	return runs, nil
}

// tasks returns the chosen tasks by index.
func (r *logRequest) tasks(job *shard.Job) map[int]*shard.Task {
	if len(r.query.Indexes) == 0 {
		return maps.Collect(job.Tasks())
	}

	chosen := map[int]*shard.Task{}
	for _, index := range r.query.Indexes {
		chosen[index] = job.Task(index)
	}
	return chosen
}

func (r *logRequest) add(runs map[string][]peer.TaskRun, index int, stay view.Stay) {
	task := structs.TaskID{Entitlement: r.id.Entitlement, Job: r.id.Name, Index: index}
	runs[stay.Machine] = append(runs[stay.Machine], peer.TaskRun{Task: task, Run: stay.Run})
	r.newest[index] = stay.Run.Placement
}

// open starts a source for each machine, and returns their past lines.
func (r *logRequest) open(ctx context.Context, runs map[string][]peer.TaskRun, tail *int) []<-chan []structs.LogLine {
	var pasts []<-chan []structs.LogLine
	for _, machine := range slices.Sorted(maps.Keys(runs)) {
		slices.SortFunc(runs[machine], func(a, b peer.TaskRun) int { return a.Task.Index - b.Task.Index })

		source := newLogSource(r, machine, peer.LogsCall{Runs: runs[machine], Tail: tail, Follow: r.query.Follow})
		pasts = append(pasts, source.past)
		r.sources[source] = struct{}{}
		go source.run(ctx)
	}
	return pasts
}

// follow emits new lines, also of later placements, until the job has no task left to run.
func (r *logRequest) follow(ctx context.Context, changed <-chan struct{}) error {
	for over := r.followJob(ctx); !over || len(r.sources) > 0; {
		select {
		case <-ctx.Done():
			return ctx.Err()

		case <-changed:
			over = r.followJob(ctx)

		case next := <-r.live:
			if next.ended != nil {
				delete(r.sources, next.ended)
				over = r.followJob(ctx)
			} else if err := r.emit(next.lines); err != nil {
				return err
			}
		}
	}
	return nil
}

// followJob opens sources for placements that have begun since, and reports whether no more will.
func (r *logRequest) followJob(ctx context.Context) (over bool) {
	entitlement, job, err := r.job(r.id)
	if err != nil {
		return true
	}

	// One call names a task once, so a task with several new placements takes several rounds.
	for len(r.sources) < 2*maxLogMachines {
		runs := map[string][]peer.TaskRun{}
		for index, task := range r.tasks(job) {
			stays := view.Stays(task)
			if i := slices.IndexFunc(stays, func(s view.Stay) bool { return s.Run.Placement > r.newest[index] }); i >= 0 {
				stays[i].Run.Attempt = 0
				r.add(runs, index, stays[i])
			}
		}
		if len(runs) == 0 {
			break
		}

		pasts := r.open(ctx, runs, nil)
		if mergePast(ctx, pasts, r.emit) != nil {
			return true
		}
	}

	state := view.JobSummary(entitlement, job).State
	return state == structs.JobStopped || state == structs.JobSucceeded || state == structs.JobFailed
}
