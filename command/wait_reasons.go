package command

import (
	"fmt"
	"time"

	"github.com/twine/twine/structs"
)

const (
	maxReasons = 12
	// usualStart is how long a sound task may take to pass its first check.
	usualStart = 5 * time.Second
)

// reason is one thing that a change waits for.
type reason struct {
	// kind stays the same while the text's details change.
	kind string
	text string
	// stage changes when the job gets further, and the reason's time then starts again.
	stage int
	// usual is how long the reason lasts when all is well.
	usual time.Duration
}

func (t *tracker) headlines() []string {
	if len(t.jobs) > fewJobs {
		placed, running := 0, 0
		for _, job := range t.jobs {
			placed, running = placed+job.summary.Placed, running+job.summary.Running
		}
		return []string{fmt.Sprintf("%d jobs: %d done, %s placed, %d running",
			len(t.jobs), len(t.jobs)-t.open, counted(placed, "task"), running)}
	}

	var lines []string
	for _, job := range t.jobs {
		if !job.ended && job.detail != nil {
			lines = append(lines, fmt.Sprintf("%s: %s", job.change.JobID, describeCounts(job.detail)))
		}
	}
	return lines
}

func describeCounts(job *structs.JobStatus) string {
	switch {
	case isStopped(job.JobSummary):
		return counted(job.Placed, "task") + " left to stop"
	case job.Type == structs.JobBatch:
		return fmt.Sprintf("%d of %d succeeded, %d running, %d failed",
			job.Succeeded, job.Count, job.Running, job.Failed)
	case job.Placed > job.Count:
		return fmt.Sprintf("%d of %d updated, %d left to stop", job.Updated, job.Count, job.Placed-job.Count)
	default:
		return fmt.Sprintf("%d of %d updated, %d running, %d healthy", job.Updated, job.Count, job.Running, job.Healthy)
	}
}

// reasons says what the open jobs are waiting for.
func (t *tracker) reasons() []reason {
	var reasons []reason
	if t.outage != "" {
		reasons = append(reasons, reason{kind: "outage", text: t.outage})
	}

	for _, job := range t.jobs {
		if job.ended || job.detail == nil {
			continue
		}
		for _, r := range reasonsOf(job.detail) {
			prefix := fmt.Sprintf("%s: ", job.change.JobID)
			r.kind, r.text = prefix+r.kind, prefix+r.text
			reasons = append(reasons, r)
		}
	}
	return reasons[:min(len(reasons), maxReasons)]
}

func reasonsOf(job *structs.JobStatus) []reason {
	var reasons []reason
	if job.Waiting != "" {
		reasons = append(reasons, reason{kind: "waiting", text: "waiting: " + job.Waiting})
	}

	if job.Awaiting != "" && !job.Rollout.AwaitsPromotion {
		reasons = append(reasons, reason{kind: "awaiting", text: "awaiting " + job.Awaiting})
	}

	if job.StopsFirst != "" {
		reasons = append(reasons, reason{kind: "stops first", text: "stopping tasks first, since " + job.StopsFirst})
	}

	// The budget holds the rest of a good rollout while each task starts and proves itself.
	if job.BlockedBy != "" {
		stage := job.Updated - max(0, job.Placed-job.Count)
		hold := reason{kind: "blocked", text: "blocked: " + job.BlockedBy, stage: stage, usual: usualStart}
		if job.Spec.Update.MinHealthy != nil {
			hold.usual += job.Spec.Update.MinHealthy.Std()
		}
		reasons = append(reasons, hold)
	}

	// One task speaks for those like it. Pending tasks are in Waiting, and exits have their own notes.
	for _, task := range job.Tasks {
		underway := task.State == structs.TaskStarting || task.State == structs.TaskStopping ||
			task.State == structs.TaskUnknown || task.State == structs.TaskRunning && !task.Healthy
		if underway && task.Reason != "" {
			text := fmt.Sprintf("task %d: %s", task.Index, task.Reason)
			return append(reasons, reason{kind: "task", text: text, stage: task.Index})
		}
	}
	return reasons
}
