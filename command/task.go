package command

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twine/twine/structs"
)

// trouble ranks how much a task needs a look. Zero is not at all.
type trouble int

const (
	troubleNone trouble = iota
	troubleEarlier
	troubleChanging
	troubleWaiting
	troubleUnhealthy
	troubleFailed
)

func troubleOf(jobType structs.JobType, task structs.TaskStatus) trouble {
	switch task.State {
	case structs.TaskFailed, structs.TaskUnknown:
		return troubleFailed
	case structs.TaskSucceeded, structs.TaskStopped:
		return troubleNone
	}

	well := task.State == structs.TaskRunning && (task.Healthy || jobType == structs.JobBatch)
	switch {
	case task.Suspended:
		return troubleWaiting
	case !well && isFailure(task.LastExit):
		return troubleFailed
	case !well && task.State == structs.TaskRunning:
		return troubleUnhealthy
	case task.State == structs.TaskPending:
		return troubleWaiting
	case !well || task.Operation != nil:
		return troubleChanging
	case isFailure(task.LastExit):
		return troubleEarlier
	default:
		return troubleNone
	}
}

func isFailure(exit *structs.Exit) bool {
	return exit != nil && exit.Cause != structs.ExitStopped && exit.Cause != structs.ExitEvicted && !exit.Succeeded()
}

// withoutOldFailures returns a job's tasks without the exits that a change has
// since mended: those of an earlier placement, of a task that is now healthy.
// A move that a failure caused counts as a restart, and stays until the next change.
func withoutOldFailures(status structs.JobStatus) []structs.TaskStatus {
	tasks := slices.Clone(status.Tasks)
	for i, task := range tasks {
		if task.Healthy && task.Run.Attempt == 0 && task.LastExit != nil &&
			(task.Restarts == 0 || task.LastExit.Time.Before(status.Rollout.StartedAt)) {
			tasks[i].LastExit = nil
		}
	}
	return tasks
}

func worstFirst(jobType structs.JobType, tasks []structs.TaskStatus) []structs.TaskStatus {
	return slices.SortedFunc(slices.Values(tasks), func(a, b structs.TaskStatus) int {
		return cmp.Or(cmp.Compare(troubleOf(jobType, b), troubleOf(jobType, a)), cmp.Compare(a.Index, b.Index))
	})
}

// endpoints returns "NAME=HOST:PORT" for each of a task's ports.
func endpoints(task structs.TaskStatus) []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(task.Ports)) {
		list = append(list, name+"="+net.JoinHostPort(task.Address, strconv.Itoa(task.Ports[name])))
	}
	return list
}

// explainTasks says why each task waits or died. Tasks with the same story share it.
func explainTasks(tasks []structs.TaskStatus, now time.Time) []string {
	type story struct {
		lines   []string
		indexes []int
	}

	var stories []*story
	byText := map[string]*story{}
	for _, task := range tasks {
		lines := explainTask(task, now)
		if len(lines) == 0 {
			continue
		}

		text := strings.Join(lines, "\n")
		if byText[text] == nil {
			byText[text] = &story{lines: lines}
			stories = append(stories, byText[text])
		}
		byText[text].indexes = append(byText[text].indexes, task.Index)
	}

	var notes []string
	for _, s := range stories {
		notes = append(notes, nameTasks(s.indexes)+": "+s.lines[0])
		for _, line := range s.lines[1:] {
			notes = append(notes, "  "+line)
		}
	}
	return notes
}

func explainTask(task structs.TaskStatus, now time.Time) []string {
	var lines []string
	if task.Reason != "" && task.State != structs.TaskSucceeded && task.State != structs.TaskStopped {
		lines = append(lines, task.Reason)
	}
	if task.Maintenance != nil {
		lines = append(lines, explainMaintenance(task.Maintenance, now))
	}
	if task.RetryAt.After(now) {
		lines = append(lines, "starts again in "+age(now, task.RetryAt.Add(time.Second-1)))
	}
	if operation := task.Operation; operation != nil && !operation.Started && operation.BlockedBy != "" {
		lines = append(lines, fmt.Sprintf("waiting to be %s: %s", fateOf(operation.Cause), operation.BlockedBy))
		if operation.AskAgainAt.After(now) {
			lines = append(lines, "the controller is asked again in "+age(now, operation.AskAgainAt.Add(time.Second-1)))
		}
		if until := operation.ApprovalDeadline; until.After(now) && !until.Equal(operation.Deadline) {
			lines = append(lines, "the controller is overruled in "+age(now, until.Add(time.Second-1))+", or by `twine job force`")
		}
		if operation.Deadline.After(now) {
			lines = append(lines, "the stop overrides the budget in "+age(now, operation.Deadline.Add(time.Second-1)))
		}
	}

	// A service that exits with 0 has not failed, but its restart still wants a reason.
	exit := task.LastExit
	evicted := exit != nil && exit.Cause == structs.ExitEvicted
	if !evicted && !isFailure(exit) && (!exit.Succeeded() || task.Restarts == 0 || task.State == structs.TaskSucceeded) {
		return lines
	}
	if len(lines) == 0 || !strings.Contains(lines[0], exit.Message) {
		when := ""
		if !exit.Time.IsZero() {
			when = ", " + age(exit.Time, now) + " ago"
		}
		lines = append(lines, fmt.Sprintf("last exit%s: %s", when, exit.Message))
	}
	return append(lines, quoteLog(exit)...)
}

// fateOf says what an operation does to its task.
func fateOf(cause structs.Cause) string {
	fates := map[structs.Cause]string{
		structs.CauseUpdate: "updated", structs.CauseRestart: "restarted", structs.CauseScaleDown: "removed",
		structs.CauseFailure: "moved", structs.CauseLost: "replaced", structs.CauseMaintenance: "stopped for maintenance",
		structs.CausePreempt: "preempted", structs.CauseRecall: "moved off a recalled machine", structs.CauseQuota: "stopped as beyond the quota",
	}
	return cmp.Or(fates[cause], "stopped")
}

func quoteLog(exit *structs.Exit) []string {
	var lines []string
	for _, line := range exit.LastLines {
		lines = append(lines, "| "+line)
	}
	return lines
}

// nameTasks returns "task 3" or "tasks 0-2, 5".
func nameTasks(indexes []int) string {
	if len(indexes) == 1 {
		return fmt.Sprintf("task %d", indexes[0])
	}

	slices.Sort(indexes)
	var ranges []string
	for first := 0; first < len(indexes); {
		last := first
		for last+1 < len(indexes) && indexes[last+1] == indexes[last]+1 {
			last++
		}

		text := strconv.Itoa(indexes[first])
		if last > first {
			text += "-" + strconv.Itoa(indexes[last])
		}
		ranges, first = append(ranges, text), last+1
	}
	return "tasks " + strings.Join(ranges, ", ")
}
