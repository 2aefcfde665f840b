// Package shardtest is a shard with one entitlement, whose users and agents a test
// plays by hand. The product must not import it.
package shardtest

import (
	"testing"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/fsmtest"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// World is the shard.
type World struct {
	*fsmtest.Log[shard.State]
}

// New returns a World with the named machines, each of 4 cores and 4GiB. A machine's id is its name.
func New(t testing.TB, machines ...string) *World {
	w := &World{Log: fsmtest.NewLog(t, shard.NewStore)}
	w.SetTerms(structs.Entitlement{Name: structs.DefaultEntitlement})
	w.AddMachines(machines...)
	return w
}

// SetTerms creates or changes an entitlement.
func (w *World) SetTerms(spec structs.Entitlement, children ...string) {
	terms := &shard.Terms{Name: spec.Name, ID: 1, Epoch: 1, Revision: w.Applied() + 1, Spec: spec.WithDefaults(), Children: children}
	w.Do(&shard.Adopt{Entitlement: spec.Name, Terms: terms}, nil)
}

// AddMachines grants the default entitlement more machines.
func (w *World) AddMachines(names ...string) {
	adopt := &shard.Adopt{Entitlement: structs.DefaultEntitlement}
	for _, name := range names {
		facts := structs.Facts{Runc: "1.1", Capacity: structs.Resources{CPU: 4 * structs.Core, Memory: 4 * structs.GiB}}
		adopt.Grants = append(adopt.Grants, shard.Grant{ID: name, Name: name, Epoch: 1, Revision: 1, Facts: &facts})
	}
	w.Do(adopt, nil)
}

// ID returns the id of a job in the default entitlement.
func ID(name string) structs.JobID {
	return structs.JobID{Entitlement: structs.DefaultEntitlement, Name: name}
}

// Service returns a service job that runs "v1".
func Service(name string, count int) structs.Job {
	return structs.Job{Name: name, Count: &count, TaskSpec: structs.TaskSpec{Command: []string{"v1"}}}
}

// Entitlement returns the default entitlement as it is now.
func (w *World) Entitlement() *shard.Entitlement {
	return w.State().Entitlement(structs.DefaultEntitlement)
}

// Job returns a job as it is now, or nil.
func (w *World) Job(name string) *shard.Job { return w.Entitlement().Job(name) }

// Submit submits a job with its defaults.
func (w *World) Submit(job structs.Job) structs.JobChange {
	w.T.Helper()
	var changes []structs.JobChange
	w.Do(&shard.SubmitJobs{Entitlement: structs.DefaultEntitlement, Jobs: []structs.Job{job.WithDefaults()}}, &changes)
	return changes[0]
}

// Plan commits steps for a job as it is now, and returns how many were kept.
func (w *World) Plan(name string, plan shard.JobPlan) int {
	w.T.Helper()
	job := w.Job(name)
	plan.Job, plan.ID, plan.Revision = ID(name), job.ID, job.Rollout.Revision

	var result shard.PlanResult
	w.Do(&shard.Plan{Jobs: []shard.JobPlan{plan}}, &result)
	return result.Kept
}

// Place puts a task on a machine at the newest version, and reports whether the shard kept that.
func (w *World) Place(name string, index int, machine string, ports ...int) bool {
	w.T.Helper()
	job := w.Job(name)
	after, _ := job.Task(index).NewestPlacement()
	placing := shard.Placing{Index: index, After: after, Version: job.Newest().Number, Machine: machine, Ports: ports}
	return w.Plan(name, shard.JobPlan{Place: []shard.Placing{placing}}) == 1
}

// Report has a task's agent report a run that is newer than the stored one.
func (w *World) Report(name string, index int, run shard.Run, final bool) {
	w.T.Helper()
	placement := w.Job(name).Task(index).Placement
	run.Sequence = placement.Run.Sequence + 1

	w.Do(&shard.RecordReports{Reports: []shard.Report{{
		Machine:   placement.Machine,
		Task:      structs.TaskID{Entitlement: structs.DefaultEntitlement, Job: name, Index: index},
		Placement: placement.ID,
		Run:       run,
		Final:     final,
	}}}, nil)
}

// Healthy reports tasks as running and healthy.
func (w *World) Healthy(name string, indexes ...int) {
	w.T.Helper()
	for _, index := range indexes {
		w.Report(name, index, shard.Run{State: structs.TaskRunning, Healthy: true}, false)
	}
}

// Exit returns a run whose process has just exited with the code.
func (w *World) Exit(code int) shard.Run {
	exit := &structs.Exit{Cause: structs.ExitByItself, Code: &code, Message: "exited", Time: w.Now}
	if code == 0 {
		return shard.Run{State: structs.TaskSucceeded, Exit: exit}
	}
	return shard.Run{State: structs.TaskFailed, Exit: exit}
}

// Stopped reports that tasks have stopped as they were told to.
func (w *World) Stopped(name string, indexes ...int) {
	w.T.Helper()
	for _, index := range indexes {
		exit := &structs.Exit{Cause: structs.ExitStopped, Time: w.Now}
		w.Report(name, index, shard.Run{State: structs.TaskStopped, Exit: exit}, true)
	}
}

// Judge records verdicts.
func (w *World) Judge(verdicts ...fsm.Verdict) { w.Do(&shard.JudgeMachines{Verdicts: verdicts}, nil) }
