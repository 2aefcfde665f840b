// Package view turns stored records into the public nouns. It is pure, and reads no
// clock, so the same state always gives the same answer and a blocking read wakes
// only for real change. It knows nothing of how the state is reached.
package view

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/server/scheduler"
	"github.com/twine/twine/structs"
)

// JobSummary returns a job's row in a list.
func JobSummary(entitlement *shard.Entitlement, job *shard.Job) structs.JobSummary {
	count := job.HeldCount()
	if job.Type() == structs.JobSystem {
		count = job.Tally.Known
	}

	succeeded, failed := outcomes(job)
	rollout := job.Rollout
	rollout.AwaitsImages = job.AwaitsImages()

	return structs.JobSummary{
		Name:        job.Name,
		Entitlement: entitlement.Name,
		Type:        job.Type(),
		Scope:       job.Newest().Spec.Scope,
		Parent:      job.Parent,
		State:       jobState(job),
		Version:     job.Newest().Number,
		Count:       count,
		Placed:      job.Tally.Placed,
		Running:     job.Tally.Running,
		Healthy:     job.Tally.Healthy,
		Succeeded:   succeeded,
		Failed:      failed,
		Suspended:   job.Tally.Suspended,
		Move:        entitlement.MoveStatus(job),
		Reverted:    job.Reverted,
		Rollout:     rollout,
		CreatedAt:   job.CreatedAt,

		Opportunistic: job.Opportunistic(),
	}
}

func jobState(job *shard.Job) structs.JobState {
	tally := job.Tally
	finished := job.Type() == structs.JobBatch && tally.Placed == 0 && tally.Succeeded+tally.Failed >= job.Count

	switch {
	case job.Stopped && tally.Placed > 0:
		return structs.JobStopping
	case job.Stopped:
		return structs.JobStopped
	case job.Suspended:
		return structs.JobSuspended
	case job.Dormant():
		return structs.JobScheduled
	case finished && tally.Failed > 0:
		return structs.JobFailed
	case finished:
		return structs.JobSucceeded
	case tally.Running > 0 || (job.Type() == structs.JobService && job.Count == 0):
		return structs.JobRunning
	}
	return structs.JobPending
}

// jobView describes one job's tasks.
type jobView struct {
	pool        *root.State
	entitlement *shard.Entitlement
	job         *shard.Job
	// noRoom remembers, for each version, why it fits on no machine.
	noRoom map[int]string
	// noRoomInstead is the same for the first replacement that a drain waits for, or nil.
	noRoomInstead *string
	// preempted remembers victims.
	preempted *int
}

func newJobView(pool *root.State, entitlement *shard.Entitlement, job *shard.Job) *jobView {
	return &jobView{pool: pool, entitlement: entitlement, job: job, noRoom: map[int]string{}}
}

// JobStatus returns a job with a page of its tasks, and where the next page starts. Root's state is nil where there is no pool.
func JobStatus(pool *root.State, entitlement *shard.Entitlement, job *shard.Job, page paging.Page) (structs.JobStatus, string, error) {
	first := 0
	if page.After != "" {
		last, err := strconv.Atoi(page.After)
		if err != nil || last < 0 || last >= structs.MaxCount {
			return structs.JobStatus{}, "", structs.Errorf(structs.CodeInvalid, "the page token is not of this list")
		}
		first = last + 1
	}

	v := newJobView(pool, entitlement, job)
	status := structs.JobStatus{JobSummary: JobSummary(entitlement, job), Spec: job.Newest().Spec, Tasks: []structs.TaskStatus{}}
	if job.Type() != structs.JobSystem {
		status.Spec.Count = job.FileCount()
	}
	if priority := entitlement.Priority(job); priority < *status.Spec.Priority {
		status.LoweredPriority = &priority
	}
	v.survey(&status)
	status.Awaiting = cmp.Or(awaitedResumption(job), v.awaitedStep(), awaitedCanaries(job))
	status.StopsFirst = job.StopFirst.Reason
	status.Traits = job.Traits()
	status.Schedule = scheduleStatus(job)
	v.addSizing(&status)

	for index := first; index < job.Span(); index++ {
		if !job.Has(index) {
			continue
		}
		if len(status.Tasks) == page.Limit {
			return status, strconv.Itoa(status.Tasks[page.Limit-1].Index), nil
		}
		status.Tasks = append(status.Tasks, v.task(index))
	}
	return status, "", nil
}

// survey fills in what takes a look at every task.
func (v *jobView) survey(status *structs.JobStatus) {
	job := v.job
	status.Pending = job.HeldCount()

	for index, task := range job.Tasks() {
		settled := task.Placed() || task.Outcome != ""
		if settled && job.Wants(index) {
			status.Pending--
			if job.IsCurrent(task) && (task.Operation == nil || task.Operation.Cause != structs.CauseRequire) {
				status.Updated++
			}
		}
		if task.Waiting() != "" && status.BlockedBy == "" {
			status.BlockedBy = v.blocker(task)
		}
		if problem := task.Placement.Run.TemplateProblem; problem != "" && status.TemplateProblem == "" {
			status.TemplateProblem = "task " + strconv.Itoa(index) + " keeps its last good file: " + problem
		}
		if job.Wants(index) && v.entitlement.Unhoused(task) && status.Waiting == "" {
			if why, _ := v.whyNotHome(index); why != "" {
				status.Waiting = "task " + strconv.Itoa(index) + ": " + why
			}
		}
	}

	switch {
	case job.Stopped || job.Leaving() || job.Dormant():
		status.Pending = 0
	case status.Waiting != "":
	case job.Type() == structs.JobSystem:
		v.surveySystem(status)
	case status.Pending > 0 && job.Preparing():
		status.Waiting = cmp.Or(v.whyNoRoom(v.nextVersion(&shard.Task{})), unprepared(job.Newest()))
	case status.Pending > 0:
		status.Waiting = v.whyNoRoom(job.Newest())
	}
}

// surveySystem counts the machines that lack a task of a system job, and says why they do.
func (v *jobView) surveySystem(status *structs.JobStatus) {
	job := v.job
	uncovered := scheduler.Uncovered(v.entitlement, job)
	status.Pending = len(uncovered)
	switch {
	case len(uncovered) > 0 && job.AwaitsImages() && job.ImageNote != "":
		status.Waiting = job.ImageNote
	case len(uncovered) > 0:
		status.Waiting = v.explain(job.Newest(), allocator.SurveyOn(v.pool, v.entitlement, job, job.Newest(), slices.Values(uncovered)))
	case v.pool != nil && v.entitlement.MachineCount() == 0:
		status.Waiting = v.entitlement.NoMachines()
	case job.Size() == 0:
		status.Waiting = allocator.SurveyOn(v.pool, v.entitlement, job, job.Newest(), v.entitlement.Machines()).Reason()
	}
}

func (v *jobView) nextVersion(task *shard.Task) *shard.Version {
	return scheduler.VersionFor(v.job, task, v.job.Rollout.State == structs.RolloutHalted)
}
