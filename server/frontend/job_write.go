package frontend

import (
	"context"
	"fmt"
	"strconv"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobcheck"
)

// maxPartBytes is the most of a request's jobs that one log entry takes, all or none.
const maxPartBytes = 400 << 10

// SubmitJobs creates or updates jobs. All are checked before any is committed. A
// request too large for one log entry is committed in parts, each once for the key.
func (f *Frontend) SubmitJobs(ctx context.Context, key string, by structs.Identity, jobs []structs.Job) ([]structs.JobChange, error) {
	var entitlements []string
	byHome, logs := groupByHome(jobs), map[home]fsm.Log{}
	for _, job := range jobs {
		if at := homeOf(job); logs[at] == nil {
			log, err := f.routeSubmit(ctx, at, limitOf(by), byHome[at])
			if err != nil {
				return nil, err
			}
			logs[at], entitlements = log, append(entitlements, at.entitlement)
		}
	}

	if err := f.Replicas.CheckShards(ctx, entitlements...); err != nil {
		return nil, fmt.Errorf("no job was submitted: %w", err)
	}

	if err := jobcheck.Cycles(jobs, f.newestSpec, by.Scope); err != nil {
		return nil, err
	}

	jobs, warnings := f.pinImages(ctx, jobs)
	var changes []structs.JobChange
	for i, part := range split(jobs) {
		part.CallerRole = limitOf(by)
		var committed []structs.JobChange
		err := fsm.Commit(ctx, logs[homeOf(part.Jobs[0])], fsm.Origin{Key: key + "/" + strconv.Itoa(i)}, part, &committed)
		if err != nil && i > 0 {
			return nil, fmt.Errorf("the jobs before %s were submitted, but not the rest: %w", part.Jobs[0].ID(), err)
		} else if err != nil {
			return nil, err
		}
		changes = append(changes, committed...)
	}

	for i := range changes {
		changes[i].Warnings = append(changes[i].Warnings, warnings[changes[i].JobID]...)
	}
	warnOfNamesakes(changes, f.homesIn(by.Scope))
	return changes, nil
}

// newestSpec returns that of any job, or nil.
func (f *Frontend) newestSpec(id structs.JobID) *structs.Job {
	if _, job, err := f.findJob(id); err == nil {
		return &job.Newest().Spec
	}
	return nil
}

// split cuts jobs, in order, into commands of one home and bounded size.
func split(jobs []structs.Job) []*shard.SubmitJobs {
	var parts []*shard.SubmitJobs
	var part *shard.SubmitJobs
	bytes := 0

	for _, job := range jobs {
		size := len(fsm.Marshal(job))
		if part == nil || homeOf(part.Jobs[0]) != homeOf(job) || bytes+size > maxPartBytes {
			part, bytes = &shard.SubmitJobs{Entitlement: job.Entitlement}, 0
			parts = append(parts, part)
		}
		part.Jobs, bytes = append(part.Jobs, job), bytes+size
	}
	return parts
}

// ScaleJob sets a job's size.
func (f *Frontend) ScaleJob(ctx context.Context, key string, id structs.JobID, count int) (structs.JobChange, error) {
	return f.change(ctx, key, id, &shard.ScaleJob{Job: id, Count: count}, func(e *shard.Entitlement) error {
		if job := e.Job(id.Name); job != nil {
			return e.CheckScale(job, count)
		}
		return nil
	})
}

// RestartJob restarts the tasks with the indexes, or all.
func (f *Frontend) RestartJob(ctx context.Context, key string, id structs.JobID, indexes []int) (structs.JobChange, error) {
	return f.change(ctx, key, id, &shard.RestartJob{Job: id, Indexes: indexes}, nil)
}

// StopJob stops a job's tasks, and keeps the job.
func (f *Frontend) StopJob(ctx context.Context, key string, id structs.JobID) (structs.JobChange, error) {
	return f.stop(ctx, key, shard.StopJob{Job: f.lastingHalf(ctx, id)})
}

// DeleteJob stops a job's tasks, and then removes the job.
func (f *Frontend) DeleteJob(ctx context.Context, key string, id structs.JobID) (structs.JobChange, error) {
	return f.stop(ctx, key, shard.StopJob{Job: f.lastingHalf(ctx, id), Delete: true})
}

func (f *Frontend) stop(ctx context.Context, key string, command shard.StopJob) (structs.JobChange, error) {
	change, err := f.change(ctx, key, command.Job, &command, nil)
	if member := f.Replicas.StateOf(command.Job.Entitlement).Entitlement(command.Job.Entitlement); err == nil && member != nil {
		if controlled := controlledBy(member, command.Job.Name); controlled != nil {
			change.Warnings = append(change.Warnings, "it is the controller of job "+controlled.Name+
				", whose tasks now stop only when forced or after its max_delay")
		}
		if job := member.Job(command.Job.Name); job != nil && command.Delete {
			if queue, is := job.Newest().Spec.Dispatches(); is {
				change.Warnings = append(change.Warnings, "it is the dispatcher of queue "+queue.String()+
					": `twine queue create` brings it back, and `twine queue delete -force` removes the rest")
			}
		}
	}
	return change, err
}

// controlledBy returns another job that has tasks, and whose controller is the named one.
func controlledBy(member *shard.Entitlement, name string) *shard.Job {
	for job := range member.Jobs() {
		if control := job.Newest().Spec.TaskControl; control != nil && control.Job == name && job.Name != name && job.Tally.Placed > 0 {
			return job
		}
	}
	return nil
}

func (f *Frontend) changeInShard(
	ctx context.Context, key string, id structs.JobID, command shard.Command, check func(*shard.Entitlement) error,
) (change structs.JobChange, err error) {
	if _, err := f.route(ctx, id.Entitlement, check); err != nil {
		return change, err
	}
	err = fsm.Commit(ctx, f.Replicas.Home(id.Entitlement), fsm.Origin{Key: key + "/0"}, command, &change)
	return change, err
}

// route returns the shard for a write to an entitlement, unless a check that is not
// nil shows already that the shard would refuse it.
func (f *Frontend) route(ctx context.Context, name string, check func(*shard.Entitlement) error) (*replica.Shard, error) {
	if err := f.CheckWrite(); err != nil {
		return nil, err
	}

	var held *replica.Shard
	err := f.Replicas.Root.Confirm(ctx, func() (err error) {
		held, err = f.Replicas.ShardOf(name)
		return err
	})
	if err != nil || check == nil {
		return held, err
	}

	return held, held.Confirm(ctx, func() error {
		if entitlement := f.Replicas.StateOf(name).Entitlement(name); entitlement != nil {
			return check(entitlement)
		}
		return replica.ErrStarting
	})
}
