package command

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/twine/twine/structs"
)

const (
	// headlineInterval keeps a large job's counts from flooding a pipe.
	headlineInterval = time.Second
	maxReasons       = 12
)

// progress shows how a wait stands: redrawn on a terminal, else as lines that say only what is new.
type progress struct {
	out  *console
	live bool
	now  func() time.Time

	// headlines and reasons are those last shown.
	headlines, reasons []string
	headlinesAt        time.Time
}

func newProgress(out *console, plain bool) *progress {
	_, _, terminal := terminalSize(out.prose())

	// Of the consoles of Windows, only Windows Terminal obeys escape sequences unasked.
	capable := os.Getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
	return &progress{out: out, live: terminal && capable && !plain, now: time.Now}
}

// note writes a line that stays.
func (p *progress) note(format string, args ...any) { p.out.say(format, args...) }

// show takes the counts, which change often, and the reasons for waiting.
func (p *progress) show(headlines, reasons []string) {
	if p.live {
		width, height, _ := terminalSize(p.out.prose())
		p.out.redraw(slices.Concat(headlines, reasons), width, height)
		p.reasons = reasons
		return
	}

	if now := p.now(); now.Sub(p.headlinesAt) >= headlineInterval && p.sayNew(p.headlines, headlines) {
		p.headlines, p.headlinesAt = headlines, now
	}
	p.sayNew(p.reasons, reasons)
	p.reasons = reasons
}

func (p *progress) sayNew(before, lines []string) (said bool) {
	for _, line := range lines {
		if !slices.Contains(before, line) {
			p.note("%s", line)
			said = true
		}
	}
	return said
}

// finish erases what is drawn. If the wait ended early, its reasons stay, uncut.
func (p *progress) finish(early bool) {
	if !p.live {
		return
	}

	p.out.redraw(nil, 0, 0)
	if early {
		p.sayNew(nil, p.reasons)
	}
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
	case job.State == structs.JobStopping || job.State == structs.JobStopped:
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
func (t *tracker) reasons() []string {
	var lines []string
	if t.outage != "" {
		lines = append(lines, t.outage)
	}

	for _, job := range t.jobs {
		if job.ended || job.detail == nil {
			continue
		}
		for _, reason := range reasonsOf(job.detail) {
			lines = append(lines, fmt.Sprintf("%s: %s", job.change.JobID, reason))
		}
	}
	return lines[:min(len(lines), maxReasons)]
}

func reasonsOf(job *structs.JobStatus) []string {
	var reasons []string
	if job.Waiting != "" {
		reasons = append(reasons, "waiting: "+job.Waiting)
	}
	if job.Blocked != "" {
		reasons = append(reasons, "blocked: "+job.Blocked)
	}

	// One task speaks for those like it. Pending tasks are in Waiting, and exits have their own notes.
	for _, task := range job.Tasks {
		underway := task.State == structs.TaskStarting || task.State == structs.TaskStopping ||
			task.State == structs.TaskUnknown || task.State == structs.TaskRunning && !task.Healthy
		if underway && task.Reason != "" {
			return append(reasons, fmt.Sprintf("task %d: %s", task.Index, task.Reason))
		}
	}
	return reasons
}
