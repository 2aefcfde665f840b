package shard

import (
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// The wait before a failed task is placed again doubles between these.
const (
	firstRetryDelay = time.Second
	maxRetryDelay   = 2 * time.Minute
)

// forgiveAfter is the time on one machine after which a service's earlier failures no longer count.
const forgiveAfter = 10 * time.Minute

// RecordReports stores what agents say of their placements. A report that is not
// newer than the stored one, or is not from the placement's machine, is skipped.
// It answers with the entitlements that the shard lacks, whose reports are for another or for later.
type RecordReports struct {
	Reports []Report `codec:"reports"`
}

// Report is one machine's word on one placement.
type Report struct {
	Machine   string         `codec:"machine"`
	Task      structs.TaskID `codec:"task"`
	Placement uint64         `codec:"placement"`
	Run       Run            `codec:"run"`
	// Final says that no process is left, and none will start.
	Final bool `codec:"final,omitempty"`
}

// Kind implements fsm.Command.
func (*RecordReports) Kind() string { return "task.report" }

// Apply implements fsm.Command.
func (c *RecordReports) Apply(step *fsm.Step, s *State) (any, error) {
	open := begin(step, s)
	var absent []string
	for _, report := range c.Reports {
		entitlement, job := s.Job(structs.JobID{Entitlement: report.Task.Entitlement, Name: report.Task.Job})
		if entitlement == nil && !slices.Contains(absent, report.Task.Entitlement) {
			absent = append(absent, report.Task.Entitlement)
		}
		if job == nil {
			continue
		}

		task, ok := job.placed(Target{Index: report.Task.Index, Placement: report.Placement})
		if ok && task.Placement.Machine == report.Machine && report.Run.Sequence > task.Placement.Run.Sequence {
			tx := open.of(report.Task.Entitlement)
			tx.record(tx.editJob(job.Name), &task, report)
		}
	}
	return absent, nil
}

func (tx *txn) record(job *Job, task *Task, report Report) {
	if task.Parked() {
		return // Its end has been recorded.
	}
	if report.Run.Attempt < task.Placement.Run.Attempt {
		// It may be a late one from before a reboot that set the clock back. The agent answers its sequence with a higher one.
		tx.ownerChanged(TopicAssignments, report.Machine)
	}
	tx.announce(job, task, report)
	task.Placement.Run = report.Run

	if report.Final && task.KeepsPlace() {
		tx.park(job, report.Task.Index, task)
		return
	}
	if report.Final {
		if report.Run.Evicted() && !task.Stopping() {
			tx.setOffer(report.Machine, structs.Slack{}) // The estimate was wrong, and the task must not come straight back.
		}
		tx.unplace(job, report.Task.Index, task, tx.conclude(job, task))
		return
	}

	// While the machine counts as down its tasks stay unconfirmed. It reports them anew on its return.
	down := tx.Machine(report.Machine).Down()
	if task.Placement.Unconfirmed && !down {
		tx.ownerChanged(TopicRoom, "") // A job that waits may now preempt it.
	}
	task.Placement.Unconfirmed = down
	tx.replaceTask(job, report.Task.Index, task)
}

// conclude decides what follows the end of a placement, and reports whether it was a failure.
func (tx *txn) conclude(job *Job, task *Task) (failed bool) {
	exit, halted := task.Placement.Run.Exit, job.Rollout.State == structs.RolloutHalted || job.Preparing()

	switch {
	case task.Placement.Run.Evicted():
		return false

	case !job.IsCurrent(task) && !job.RunsFallback(task) && (job.Type() == structs.JobBatch || !halted):
		return false // Something else runs next, and it has a fresh start.

	case job.Type() != structs.JobBatch:
		if task.Operation == nil || task.Operation.Cause != structs.CauseFailure {
			return false
		}
		if tx.step.Now.Sub(task.PlacedAt()) > forgiveAfter {
			task.Failures = 0
		}

	case exit.Succeeded():
		task.Outcome = structs.TaskSucceeded
		return false

	case exit == nil || exit.Cause == structs.ExitStopped || exit.Cause == structs.ExitLeaseLost:
		return false

	case task.Failures >= *job.Newest().Spec.Retries:
		task.Failures++
		task.Outcome = structs.TaskFailed
		return true
	}

	task.RetryAt = tx.step.Now.Add(min(maxRetryDelay, firstRetryDelay<<min(task.Failures, 10)))
	task.Failures++
	return true
}

// announce adds the events that a report's news deserves.
func (tx *txn) announce(job *Job, task *Task, report Report) {
	old, run := task.Placement.Run, report.Run
	event := func(kind, what string) { tx.taskEvent(kind, job, report.Task.Index, report.Machine, what) }

	ended := run.Exit != nil && (old.Exit == nil || !old.Exit.Time.Equal(run.Exit.Time))
	switch {
	case ended && job.Type() == structs.JobBatch && run.Exit.Succeeded():
		event("task.succeeded", "succeeded")
	case ended && run.Evicted():
		event("task.evicted", run.Exit.Message)
	case ended && run.Exit.Cause != structs.ExitStopped:
		event("task.failed", "failed: "+run.Exit.Message)
	case report.Final:
		event("task.stopped", "has stopped")
	}

	if run.TemplateProblem != "" && old.TemplateProblem == "" {
		event("task.template_failed", "keeps its last good file: "+run.TemplateProblem)
	}

	running := run.State == structs.TaskRunning
	switch {
	case running && (old.State != structs.TaskRunning || old.Attempt != run.Attempt):
		event("task.started", "is running")
		if run.Healthy && len(job.SpecOf(task).Checks) > 0 {
			event("task.healthy", "is healthy")
		}
	case running && old.Suspended && !run.Suspended:
		event("task.resumed", "was resumed")
	case running && run.Healthy && !old.Healthy:
		event("task.healthy", "is healthy")
	case running && !run.Healthy && old.Healthy && !run.Suspended:
		event("task.unhealthy", "is unhealthy: "+run.Note)
	case run.Unkillable && !old.Unkillable:
		event("task.unkillable", "has a process that outlives SIGKILL, and keeps its resources")
	}

	if run.Suspended && !old.Suspended {
		event("task.suspended", run.Note)
	}
}
