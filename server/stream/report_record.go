package stream

import (
	"slices"
	"strings"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// maxNoteBytes bounds each sentence of a report.
const maxNoteBytes = 500

var (
	runStates = []structs.TaskState{
		structs.TaskStarting, structs.TaskRunning, structs.TaskStopping,
		structs.TaskSucceeded, structs.TaskFailed, structs.TaskStopped,
	}
	exitCauses = []structs.ExitCause{
		structs.ExitByItself, structs.ExitOutOfMemory, structs.ExitStartFailed, structs.ExitInitFailed, structs.ExitSidecarFailed,
		structs.ExitCheckFailed, structs.ExitTimeLimit, structs.ExitLeaseLost, structs.ExitStopped, structs.ExitEvicted,
	}
)

// Record returns a machine's report as it is logged. Whatever the agent sent, the
// record is bounded in size and holds only known states.
func Record(machine string, report peer.Report) shard.Report {
	task := report.Task
	task.Entitlement, task.Job = clip(task.Entitlement, structs.MaxNameLength), clip(task.Job, structs.MaxNameLength)

	return shard.Report{
		Machine:   machine,
		Task:      task,
		Placement: report.Run.Placement,
		Final:     report.Final,
		Run: shard.Run{
			Sequence:   report.Sequence,
			Attempt:    max(0, report.Run.Attempt),
			Generation: report.Generation,
			State:      known(report.State, runStates, structs.TaskUnknown),
			Healthy:    report.Healthy && report.State == structs.TaskRunning,
			PID:        report.PID,
			StartedAt:  plausible(report.StartedAt),
			Note:       clip(report.Note, maxNoteBytes),
			Exit:       recordExit(report.Exit),
			Failures:   max(0, report.Failures),
			RetryAt:    plausible(report.RetryAt),
			Unkillable: report.Unkillable,
			Suspended:  report.Suspended && report.State == structs.TaskRunning,

			Stale:           report.Stale,
			TemplateProblem: clip(report.TemplateProblem, maxNoteBytes),
		},
	}
}

func recordExit(exit *structs.Exit) *structs.Exit {
	if exit == nil {
		return nil
	}

	recorded := &structs.Exit{
		Cause:   known(exit.Cause, exitCauses, structs.ExitLost),
		Code:    exit.Code,
		Message: clip(exit.Message, maxNoteBytes),
		Time:    plausible(exit.Time),
	}
	for _, line := range exit.LastLines[max(0, len(exit.LastLines)-structs.MaxExitLines):] {
		recorded.LastLines = append(recorded.LastLines, clip(line, structs.MaxExitLineBytes))
	}
	return recorded
}

// plausible drops a time that JSON cannot express, which would spoil its whole job's status.
func plausible(at time.Time) time.Time {
	if at = at.UTC(); at.Year() < 1970 || at.Year() > 9999 {
		return time.Time{}
	}
	return at
}

func known[T comparable](value T, values []T, otherwise T) T {
	if slices.Contains(values, value) {
		return value
	}
	return otherwise
}

func clip(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}
