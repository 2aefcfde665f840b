package apitest

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// Succeed completes a job's rollout, with every task as it should be.
func Succeed(job *structs.JobStatus) {
	task := structs.TaskStatus{Version: job.Version, Machine: "m1", Address: "10.0.0.1"}
	job.Rollout.State, job.Updated, job.Waiting = structs.RolloutComplete, job.Count, ""
	job.Placed, job.Running, job.Healthy = 0, 0, 0

	switch {
	case job.State == structs.JobStopping:
		job.State, task.State = structs.JobStopped, structs.TaskStopped
	case job.Type == structs.JobBatch:
		job.State, job.Succeeded = structs.JobSucceeded, job.Count
		task.State, task.ExitCode = structs.TaskSucceeded, new(0)
	default:
		job.State, job.Placed, job.Running, job.Healthy = structs.JobRunning, job.Count, job.Count, job.Count
		task.State, task.Healthy = structs.TaskRunning, true
		for _, port := range job.Spec.Ports {
			task.Ports = map[string]int{port.Name: 21001}
		}
	}
	SetTasks(job, task)
}

// SetTasks gives the job Count tasks like the given one.
func SetTasks(job *structs.JobStatus, task structs.TaskStatus) {
	job.Tasks = make([]structs.TaskStatus, job.Count)
	for task.Index = range job.Tasks {
		job.Tasks[task.Index] = task
	}
}

func jobNotFound(id structs.JobID) error {
	return structs.Errorf(structs.CodeNotFound, "there is no job %s", id)
}

// ListJobs implements httpapi.Jobs.
func (b *Backend) ListJobs(entitlement string, page paging.Page) ([]structs.JobSummary, string, error) {
	key := func(job structs.JobSummary) string { return job.Entitlement + "/" + job.Name }
	all := Look(b, func(s *State) (all []structs.JobSummary) {
		s.Reads++
		for _, job := range s.Jobs {
			if (entitlement == "" || job.Entitlement == entitlement) && page.Scope.Covers(job.Entitlement) {
				all = append(all, job.JobSummary)
			}
		}
		return all
	})

	slices.SortFunc(all, func(a, b structs.JobSummary) int { return strings.Compare(key(a), key(b)) })
	jobs, next := pageOf(all, page, key)
	return jobs, next, nil
}

// JobStatus implements httpapi.Jobs.
func (b *Backend) JobStatus(id structs.JobID, page paging.Page) (status structs.JobStatus, next string, err error) {
	err = Look(b, func(s *State) error {
		s.Reads++
		if s.Jobs[id] == nil {
			return jobNotFound(id)
		}

		status = *s.Jobs[id]
		status.Tasks, next = pageOf(status.Tasks, page, func(t structs.TaskStatus) string {
			return fmt.Sprintf("%07d", t.Index)
		})
		return nil
	})
	return status, next, err
}

// ExplainJob implements httpapi.Jobs, for a cluster that has no machines.
func (b *Backend) ExplainJob(id structs.JobID, _ *int) (structs.JobExplanation, error) {
	status, _, err := b.JobStatus(id, paging.Page{Limit: 1})
	survey := structs.Survey{Obstacles: []structs.Obstacle{}}
	return structs.JobExplanation{Name: id.Name, Entitlement: id.Entitlement, Pending: status.Pending, Survey: survey}, err
}

// WatchJobs implements httpapi.Jobs.
func (b *Backend) WatchJobs(ctx context.Context) <-chan struct{} { return b.watch(ctx) }

// WatchJob implements httpapi.Jobs.
func (b *Backend) WatchJob(ctx context.Context, _ structs.JobID) <-chan struct{} { return b.watch(ctx) }

// SubmitJobs implements httpapi.Jobs.
func (b *Backend) SubmitJobs(
	_ context.Context, key string, _ structs.Identity, jobs []structs.Job,
) (changes []structs.JobChange, err error) {
	err = b.write(key, func(s *State) error {
		for _, spec := range jobs {
			changes = append(changes, s.submit(spec))
		}
		return nil
	})
	return changes, err
}

func (s *State) submit(spec structs.Job) structs.JobChange {
	job, outcome := s.Jobs[spec.ID()], structs.OutcomeUpdated
	if job == nil {
		job, outcome = &structs.JobStatus{}, structs.OutcomeCreated
		job.Name, job.Entitlement, job.Type, job.CreatedAt = spec.Name, spec.Entitlement, spec.Type, time.Now()
		s.Jobs[spec.ID()] = job
	} else if reflect.DeepEqual(job.Spec, spec) {
		return changeOf(job, structs.OutcomeUnchanged)
	}

	job.Spec, job.State, job.Count = spec, structs.JobPending, 1
	job.Version++
	if spec.Count != nil {
		job.Count = *spec.Count
	}
	return s.roll(job, outcome)
}

func (s *State) roll(job *structs.JobStatus, outcome structs.Outcome) structs.JobChange {
	job.Rollout = structs.Rollout{
		Revision: job.Rollout.Revision + 1, State: structs.RolloutRunning, StartedAt: time.Now(),
	}
	s.Settle(job)
	return changeOf(job, outcome)
}

func changeOf(job *structs.JobStatus, outcome structs.Outcome) structs.JobChange {
	return structs.JobChange{
		JobID: job.Spec.ID(), Outcome: outcome, Version: job.Version, Count: job.Count, Revision: job.Rollout.Revision,
	}
}

func (b *Backend) changeJob(key string, id structs.JobID, edit func(*structs.JobStatus)) (structs.JobChange, error) {
	var change structs.JobChange
	err := b.write(key, func(s *State) error {
		if s.Jobs[id] == nil {
			return jobNotFound(id)
		}

		edit(s.Jobs[id])
		change = s.roll(s.Jobs[id], structs.OutcomeUpdated)
		return nil
	})
	return change, err
}

// ScaleJob implements httpapi.Jobs.
func (b *Backend) ScaleJob(_ context.Context, key string, id structs.JobID, count int) (structs.JobChange, error) {
	return b.changeJob(key, id, func(job *structs.JobStatus) { job.Count = count })
}

// RestartJob implements httpapi.Jobs. It shows the indexes that it got in a warning.
func (b *Backend) RestartJob(
	_ context.Context, key string, id structs.JobID, indexes []int,
) (structs.JobChange, error) {
	change, err := b.changeJob(key, id, func(*structs.JobStatus) {})
	if len(indexes) > 0 {
		change.Warnings = []string{fmt.Sprint("only ", indexes)}
	}
	return change, err
}

// StopJob implements httpapi.Jobs.
func (b *Backend) StopJob(_ context.Context, key string, id structs.JobID) (structs.JobChange, error) {
	return b.changeJob(key, id, func(job *structs.JobStatus) { job.State = structs.JobStopping })
}

// DeleteJob implements httpapi.Jobs. It removes the job if Settle stops it, in the same step, so that no read falls between.
func (b *Backend) DeleteJob(_ context.Context, key string, id structs.JobID) (structs.JobChange, error) {
	var change structs.JobChange
	err := b.write(key, func(s *State) error {
		if s.Jobs[id] == nil {
			return jobNotFound(id)
		}

		s.Jobs[id].State = structs.JobStopping
		if change = s.roll(s.Jobs[id], structs.OutcomeUpdated); s.Jobs[id].State == structs.JobStopped {
			delete(s.Jobs, id)
		}
		return nil
	})
	return change, err
}
