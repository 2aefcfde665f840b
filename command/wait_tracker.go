package command

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/twine/twine/structs"
)

// maxFailureNotes bounds the task failures that one wait reports as they happen.
const maxFailureNotes = 20

// tracker decides from sightings when each change has ended, and what to show meanwhile.
type tracker struct {
	jobs     []*trackedJob
	byID     map[structs.JobID]*trackedJob
	progress *progress
	// stop and removal are those of waitOptions.
	stop, removal bool

	// open counts the jobs that have not ended.
	open int
	// outage is why the servers did not answer the last read.
	outage string
	// noted holds the time of each task's newest exit that has been seen.
	noted map[notedTask]time.Time
	// notes counts the exits that have been reported, and quoted holds the log lines that came with them.
	notes  int
	quoted map[string]bool
}

type trackedJob struct {
	change  structs.JobChange
	summary structs.JobSummary
	// detail is the newest whole status, if any was read.
	detail *structs.JobStatus

	// revert is set once the change has failed and been reverted.
	revert *structs.Revert
	// prompted says that the user has been told of canaries that await promotion.
	prompted bool

	overtaken bool
	ended     bool
	failure   string
}

type notedTask struct {
	job   structs.JobID
	index int
}

func newTracker(changes []structs.JobChange, removal bool, progress *progress) *tracker {
	t := &tracker{
		byID: map[structs.JobID]*trackedJob{}, removal: removal, progress: progress, open: len(changes),
		noted: map[notedTask]time.Time{}, quoted: map[string]bool{},
	}
	for _, change := range changes {
		job := &trackedJob{change: change}
		t.jobs = append(t.jobs, job)
		t.byID[change.JobID] = job
	}
	return t
}

// observe returns an error that waiting longer cannot mend.
func (t *tracker) observe(u update) error {
	t.outage = ""
	if isOutage(u.err) {
		t.outage = "still waiting, though " + u.err.Error()
	} else if u.err != nil {
		return u.err
	}

	for _, seen := range u.sightings {
		if job := t.byID[seen.id]; !job.ended {
			t.judge(job, seen)
		}
	}

	if t.open > 0 {
		t.show()
	}
	return nil
}

func (t *tracker) show() { t.progress.show(t.headlines(), t.reasons()) }

func (t *tracker) judge(job *trackedJob, seen sighting) {
	// A fresh read includes our change. If it shows no trace of it, the job was deleted since.
	if seen.status == nil || seen.status.Rollout.Revision < job.change.Revision {
		switch {
		case seen.stale:
		case t.removal:
			t.end(job, "")
		default:
			t.end(job, "it was deleted before this change had ended")
		}
		return
	}

	status := seen.status
	job.summary = status.JobSummary
	if seen.detailed {
		job.detail = status
	}

	later := status.Rollout.Revision > job.change.Revision
	if t.removal {
		if later && status.State != structs.JobStopping && status.State != structs.JobStopped {
			t.end(job, "a later change overtook this one, and the job is to stay")
		}
		return
	}

	if t.followRevert(job, status) {
		return
	}
	if later && !job.overtaken {
		job.overtaken = true
		t.progress.note("%s: %s; following that instead", seen.id, whatOvertook(status))
	}

	switch status.Rollout.State {
	case structs.RolloutComplete:
		t.end(job, "")
	case structs.RolloutHalted:
		t.end(job, describeHalt(status.JobSummary))
	default:
		t.noteFailures(job, status)
		t.noteAwaited(job)
	}
}

func (t *tracker) end(job *trackedJob, failure string) {
	job.ended, job.failure = true, failure
	t.open--

	if len(t.jobs) > fewJobs {
		return
	}
	switch id := job.change.JobID; {
	case failure != "" && t.open > 0:
		t.progress.note("%s: %s", id, failure)
	case failure != "":
	case t.removal:
		t.progress.note("%s: deleted%s", id, doubtAboutStop(job))
	case t.stop && isStopped(job.summary):
		t.progress.note("%s: %s%s", id, describeEnd(job.summary), doubtAboutStop(job))
	default:
		t.progress.note("%s: %s", id, cmp.Or(describeScheduled(job.detail), describeEnd(job.summary)))
		t.noteEndpoints(job.detail)
	}
}

// doubtAboutStop ends the last line of a stop or a delete. Nobody can stop a task on a machine
// that is down, and the change's warnings tell of those that no status shows any more.
func doubtAboutStop(job *trackedJob) string {
	var unknown []int
	if job.detail != nil {
		for _, task := range job.detail.Tasks {
			if task.State == structs.TaskUnknown {
				unknown = append(unknown, task.Index)
			}
		}
	}

	switch {
	case len(unknown) > 0:
		return ", but " + nameTasks(unknown) + " could not be seen to end, and may still run"
	case len(job.change.Warnings) > 0:
		return ", but see the warning above"
	}
	return ""
}

func (t *tracker) noteFailures(job *trackedJob, status *structs.JobStatus) {
	for _, task := range status.Tasks {
		exit := task.LastExit
		unwanted := isFailure(exit) || exit.Succeeded() && status.Type != structs.JobBatch
		if !unwanted || exit.Time.Before(status.Rollout.StartedAt) {
			continue
		}

		key := notedTask{job: job.change.JobID, index: task.Index}
		if at, seen := t.noted[key]; seen && at.Equal(exit.Time) || t.notes > maxFailureNotes {
			continue
		}
		t.noted[key] = exit.Time

		line := fmt.Sprintf("%s: task %d: %s", key.job, task.Index, exit.Message)
		if !t.progress.due(line) {
			continue
		}
		if t.notes++; t.notes > maxFailureNotes {
			t.progress.note(`Further failures are not shown; "twine job status %s" has them.`, key.job)
			return
		}

		t.progress.note("%s", line)
		if log := strings.Join(exit.LastLines, "\n"); !t.quoted[log] {
			t.quoted[log] = true
			for _, line := range quoteLog(exit) {
				t.progress.note("  %s", line)
			}
		}
	}
}

// noteEndpoints says where a small job can be reached.
func (t *tracker) noteEndpoints(status *structs.JobStatus) {
	const most = 5
	if status == nil || len(status.Tasks) > most {
		return
	}

	for _, task := range status.Tasks {
		if task.State == structs.TaskRunning && len(task.Ports) > 0 {
			t.progress.note("  task %d on %s: %s", task.Index, task.Machine, strings.Join(endpoints(task), " "))
		}
	}
}

// conclude sums up many jobs that all ended well. Few have had a line each.
func (t *tracker) conclude() {
	if len(t.jobs) > fewJobs {
		t.progress.note("%d jobs: all done", len(t.jobs))
	}
}

// outlook says what is left when the waiting ends early.
func (t *tracker) outlook() string {
	for _, job := range t.jobs {
		if !job.ended && t.open == 1 && job.summary.Rollout.AwaitsPromotion {
			return fmt.Sprintf(`The change goes on after "twine job promote %s".`, job.change.JobID)
		} else if !job.ended && t.open == 1 {
			return goesOn("job status", job.change.JobID)
		}
	}
	return fmt.Sprintf(`The change goes on for %d jobs; "twine job list" shows them.`, t.open)
}

func describeHalt(job structs.JobSummary) string {
	if job.Rollout.AwaitsImages {
		return fmt.Sprintf(`version %d has not started: %s; the servers keep trying, and start it once they have the image, `+
			`unless you change, revert or stop the job`, job.Version, job.Rollout.Reason)
	}

	what := "the rollout halted"
	if job.Type == structs.JobBatch {
		what = "failed"
	}
	return what + ": " + cmp.Or(job.Rollout.Reason, "a task did not become healthy")
}

func describeEnd(job structs.JobSummary) string {
	switch {
	case isStopped(job):
		return string(job.State)
	case job.Count == 0:
		return fmt.Sprintf("version %d has no tasks", job.Version)
	case job.Count == 1 && job.Succeeded == 1:
		return "its task succeeded"
	case job.Count == 1 && job.Healthy == 1:
		return fmt.Sprintf("version %d is running, and its task is healthy", job.Version)
	case job.Type == structs.JobBatch:
		return fmt.Sprintf("%d of %s succeeded", job.Succeeded, counted(job.Count, "task"))
	default:
		return fmt.Sprintf("version %d is running, %d of %s healthy",
			job.Version, job.Healthy, counted(job.Count, "task"))
	}
}

func whatOvertook(status *structs.JobStatus) string {
	if status.Spec.Autoscale != nil {
		return "the autoscaler or a later change overtook this one"
	}
	return "a later change overtook this one"
}
