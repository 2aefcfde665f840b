package frontend

import (
	"cmp"
	"context"
	"strings"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

// ListJobs returns a page of one entitlement's jobs, or of all.
func (f *Frontend) ListJobs(only string, page paging.Page) (jobs []structs.JobSummary, next string, err error) {
	return pageOfJobs(f, only, page, func(entitlement *shard.Entitlement, job *shard.Job) (structs.JobSummary, bool) {
		return view.JobSummary(entitlement, job), true
	})
}

// pageOfJobs returns a page of the rows of one entitlement's jobs, or of all. It leaves out a job that has no row.
func pageOfJobs[Row any](
	f *Frontend, only string, page paging.Page, rowOf func(*shard.Entitlement, *shard.Job) (Row, bool),
) (rows []Row, next string, err error) {
	fleet := f.Replicas.Fleet.Store.State()
	rows, next, err = pageOfRows(f, only, page, func(e *shard.Entitlement, after string, yield func(string, Row) bool) {
		for entitlement, job := range jobsAfter(withFleetJobs(fleet, e), after) {
			if page.Search != "" && !page.Finds(entitlement.Name+"/"+job.Name) {
				continue
			}
			if row, has := rowOf(entitlement, job); has && !yield(job.Name, row) {
				return
			}
		}
	})
	return append([]Row{}, rows...), next, err
}

// entitlements returns the state of every entitlement, in the order of their names.
func (f *Frontend) entitlements() []*shard.Entitlement {
	var all []*shard.Entitlement
	for record := range f.Replicas.Root.Store.State().Entitlements() {
		if entitlement := f.Replicas.StateOf(record.Name).Entitlement(record.Name); entitlement != nil {
			all = append(all, entitlement)
		}
	}
	return all
}

// JobStatus returns a job with a page of its tasks.
func (f *Frontend) JobStatus(id structs.JobID, page paging.Page) (structs.JobStatus, string, error) {
	entitlement, job, err := f.job(id)
	if err != nil {
		return structs.JobStatus{}, "", err
	}
	return view.JobStatus(f.poolOf(entitlement), entitlement, job, page)
}

// ExplainJob says why a job's tasks wait, or why one is where it is.
func (f *Frontend) ExplainJob(id structs.JobID, index *int) (structs.JobExplanation, error) {
	entitlement, job, err := f.job(id)
	if err != nil {
		return structs.JobExplanation{}, err
	}
	return view.JobExplanation(f.poolOf(entitlement), entitlement, job, index)
}

// job is findJob with an error that names the job's namesakes.
func (f *Frontend) job(id structs.JobID) (*shard.Entitlement, *shard.Job, error) {
	entitlement, job, err := f.findJob(id)
	if structs.CodeOf(err) == structs.CodeNotFound {
		if others := f.namesakes(id); len(others) > 0 {
			hint := structs.Errorf(structs.CodeNotFound, "job %s does not exist: did you mean %s?", id, strings.Join(others, " or "))
			err = hintedError{error: hint, plain: err}
		}
	}
	return entitlement, job, err
}

func (f *Frontend) findJob(id structs.JobID) (*shard.Entitlement, *shard.Job, error) {
	if member, job := f.Replicas.Fleet.Store.State().Job(id); job != nil {
		return member, job, nil
	}

	if _, err := f.Replicas.ShardOf(id.Entitlement); err != nil {
		return nil, nil, err
	}

	entitlement, job := f.Replicas.StateOf(id.Entitlement).Job(id)
	if job == nil {
		return nil, nil, shard.NoJob(id)
	}
	return entitlement, job, nil
}

// WatchJobs signals when any job may have changed.
func (f *Frontend) WatchJobs(ctx context.Context) <-chan struct{} {
	return f.watch(ctx, nil, fsm.Change{Topic: shard.TopicJob})
}

// WatchJob signals when a job's status may have changed. Why its tasks wait depends on the machines.
func (f *Frontend) WatchJob(ctx context.Context, id structs.JobID) <-chan struct{} {
	return f.watch(ctx, []fsm.Change{{Topic: broker.TopicMachine}},
		fsm.Change{Topic: shard.TopicJob, Entitlement: id.Entitlement, Name: id.Name},
		fsm.Change{Topic: shard.TopicMachineSet, Entitlement: f.ownerOf(id.Entitlement)},
		fsm.Change{Topic: shard.TopicMachineSet, Entitlement: shard.Everyone})
}

// ownerOf returns the entitlement that holds the machines on which the named one's tasks run.
func (f *Frontend) ownerOf(entitlement string) string {
	if record := f.Replicas.Root.Store.State().Entitlement(entitlement); record != nil {
		return cmp.Or(record.Spec.Parent, entitlement)
	}
	return entitlement
}
