package pooltest

import (
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/taskcontrol"
	"github.com/twine/twine/structs"
)

// consult makes the calls to controllers that are due, and commits what comes of them.
func (w *World) consult() bool {
	w.caller.Notice(w.Shard.State(), w.controlFeed.Take())
	calls, consult := w.caller.Next(w.Shard.State(), w.Shard.Now)
	if consult != nil {
		commit(w, w.Shard, consult, nil)
	}

	for _, call := range calls {
		if outcome := w.Controller(call); outcome != nil {
			w.Answer(call, *outcome)
		}
	}
	return len(calls) > 0 || consult != nil
}

// Answer gives the outcome of a call that the Controller left open.
func (w *World) Answer(call *taskcontrol.Call, outcome taskcontrol.Outcome) {
	w.caller.Answered(w.Shard.State(), call, outcome, w.Shard.Now)
}

// ExitStopping has those tasks of a slow job exit that have been told to stop, and whose machines are up.
func (w *World) ExitStopping(name string) {
	reports := &shard.RecordReports{}
	run := shard.Run{State: structs.TaskStopped, Exit: &structs.Exit{Cause: structs.ExitStopped, Time: w.Shard.Now}}
	for index, task := range w.Job(name).Tasks() {
		if task.Stopping() && !task.Placement.Unconfirmed {
			reports.Reports = append(reports.Reports, reportOf(refOf(name, index), task, run))
		}
	}
	w.Shard.Do(reports, nil)
}

// Sicken reports a task as running and unhealthy, or as healthy again.
func (w *World) Sicken(name string, index int, sick bool) {
	report := reportOf(refOf(name, index), w.Job(name).Task(index), shard.Run{State: structs.TaskRunning, Healthy: !sick})
	w.Shard.Do(&shard.RecordReports{Reports: []shard.Report{report}}, nil)
}
