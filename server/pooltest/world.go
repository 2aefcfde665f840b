// Package pooltest is root and one shard with the real scheduler and hand-off, a hand-wound clock,
// and agents that do at once what they are told. The product must not import it.
package pooltest

import (
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/fsmtest"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/handoff"
	"github.com/twine/twine/server/maintenance"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/profile"
	"github.com/twine/twine/server/scheduler"
	"github.com/twine/twine/server/taskcontrol"
	"github.com/twine/twine/structs"
)

// maxSteps is how many commands may follow one change before the cores are taken to be looping.
const maxSteps = 2000

// World is the two groups.
type World struct {
	T     testing.TB
	Root  *fsmtest.Log[root.State]
	Shard *fsmtest.Log[shard.State]

	// RootAway makes root unreachable for the shard.
	RootAway bool
	// StewardLags keeps root and the shard from hearing of each other's changes to machines.
	StewardLags bool
	// Slow are the jobs whose tasks do not exit when they are told to stop.
	Slow map[string]bool
	// Twice commits each command of the cores a second time.
	Twice bool
	// Controller answers the calls of TaskControl. It leaves one open by returning nil.
	Controller func(*taskcontrol.Call) *taskcontrol.Outcome
	// SwitchTime is how long a machine takes to switch its profile, and SwitchFails, if set, says whether it then fails.
	SwitchTime  time.Duration
	SwitchFails func(machine string, shape fit.Shape) bool
	// Committed, if set, sees each plan once it has been committed.
	Committed func(*shard.Plan)

	scheduler *scheduler.Scheduler
	steward   *handoff.Steward
	feeds     [4]*fsm.Feed

	caller      *taskcontrol.Caller
	controlFeed *fsm.Feed

	profileFeed             *fsm.Feed
	profileWake, switchWake time.Time
}

// New returns a founded cluster with no machines.
func New(t testing.TB) *World {
	w := &World{T: t, Root: fsmtest.NewLog(t, root.NewStore), Shard: fsmtest.NewLog(t, shard.NewStore), Slow: map[string]bool{}}
	w.Root.Do(&root.Found{Cluster: root.Cluster{ID: "c", FeatureLevel: 1}}, nil)
	w.Elect()
	w.Settle()
	return w
}

// Elect replaces the cores with ones that remember nothing.
func (w *World) Elect() {
	ctx := w.T.Context()
	w.scheduler, w.steward = scheduler.New(scheduler.Lane{}), handoff.NewSteward(root.FirstShard)
	w.caller, w.controlFeed = taskcontrol.NewCaller(), w.Shard.Feed(ctx, taskcontrol.Topics...)
	w.profileFeed = w.Root.Feed(ctx, profile.Topics...)
	w.feeds = [4]*fsm.Feed{
		w.Shard.Feed(ctx, scheduler.Topics...), w.Root.Feed(ctx, scheduler.RootTopics...),
		w.Root.Feed(ctx, handoff.RootTopics...), w.Shard.Feed(ctx, handoff.ShardTopics...),
	}
}

// Settle runs the cores and the agents until none has anything to do at this moment.
func (w *World) Settle() {
	w.T.Helper()
	for range maxSteps {
		if !w.Step() {
			return
		}
	}
	w.T.Fatalf("the cores do not come to rest: %s", w)
}

// Step commits one command, and reports whether there was any.
func (w *World) Step() bool {
	return w.advance() || w.steer() || w.handOff() || w.schedule() || w.switchHosts() || w.keepVolumes() || w.report() || w.consult()
}

// Wait lets time pass, and wakes the scheduler whenever it has asked for that.
func (w *World) Wait(duration time.Duration) {
	w.T.Helper()
	for end := w.Shard.Now.Add(duration); ; {
		if w.Settle(); !w.Shard.Now.Before(end) {
			return
		}

		_, window := maintenance.Next(w.Root.State(), w.Root.Now)
		wake := pace.Earlier(pace.Earlier(w.scheduler.Wake(), w.caller.Wake()), pace.Earlier(window, pace.Earlier(w.profileWake, w.switchWake)))
		switch {
		case wake.IsZero() || wake.After(end):
			wake = end
		case !wake.After(w.Shard.Now):
			w.T.Fatalf("the scheduler asks to be woken at once, and has nothing to do: %s", w)
		}
		w.Shard.Now, w.Root.Now = wake, wake
	}
}

func commit[S any](w *World, log *fsmtest.Log[S], command fsm.Command[S], result any) {
	w.T.Helper()
	if log.Do(command, result); w.Twice {
		log.Do(command, nil)
	}
}

func (w *World) handOff() bool {
	if w.StewardLags {
		return false
	}

	pool, held := w.Root.State(), w.Shard.State()
	w.steward.Notice(pool, held, w.feeds[2].Take(), w.feeds[3].Take())

	step, _ := w.steward.Next(pool, held, !w.RootAway)
	if step.Root != nil {
		commit(w, w.Root, step.Root, nil)
	} else if step.Shard != nil {
		commit(w, w.Shard, step.Shard, nil)
	}
	return !step.None()
}

func (w *World) schedule() bool {
	w.T.Helper()
	view, now := scheduler.View{Shard: w.Shard.State(), Root: w.Root.State(), Reachable: !w.RootAway}, w.Shard.Now
	w.scheduler.Notice(view, w.feeds[0].Take(), w.feeds[1].Take(), now)

	switch step := w.scheduler.Next(view, now); {
	case step.Claim != nil:
		var result root.ClaimResult
		if commit(w, w.Root, step.Claim, &result); result.Kept < step.Claim.Steps() {
			w.T.Errorf("root kept %d steps of %+v", result.Kept, step.Claim)
		}
		w.scheduler.Claimed(&result, now)

	case step.Plan != nil:
		var result shard.PlanResult
		if commit(w, w.Shard, step.Plan, &result); result.Kept < step.Plan.Steps() {
			w.T.Errorf("the shard kept %d steps of %+v", result.Kept, step.Plan)
		}
		w.scheduler.Committed(view, step.Plan, result.Kept, now)
		if w.Committed != nil {
			w.Committed(step.Plan)
		}

	default:
		return false
	}
	return true
}

// report has the agents that are up start and stop what they have been told to.
func (w *World) report() bool {
	reports, running := &shard.RecordReports{}, shard.Run{State: structs.TaskRunning, Healthy: true, StartedAt: w.Shard.Now}
	for owner := range w.Shard.State().Owners() {
		for machine := range owner.Machines() {
			for _, ref := range machine.Tasks {
				switch task := owner.JobOf(ref).Task(ref.Index); {
				case machine.Down() || task.Parked():
				case task.Stopping() && !w.Slow[ref.Job]:
					exit := &structs.Exit{Cause: structs.ExitStopped, Time: w.Shard.Now}
					reports.Reports = append(reports.Reports, reportOf(ref, task, shard.Run{State: structs.TaskStopped, Exit: exit}))
				case w.Root.State().Machines.Get(machine.ID).Host().State != structs.HostDone:
				case task.Placement.Run.Sequence == 0 || task.Placement.Unconfirmed:
					reports.Reports = append(reports.Reports, reportOf(ref, task, running))
				}
			}
		}
	}

	if len(reports.Reports) > 0 {
		w.Shard.Do(reports, nil)
	}
	return len(reports.Reports) > 0
}

func reportOf(ref structs.TaskID, task *shard.Task, run shard.Run) shard.Report {
	run.Sequence = task.Placement.Run.Sequence + 1
	return shard.Report{Machine: task.Placement.Machine, Task: ref, Placement: task.Placement.ID, Run: run, Final: run.Exit != nil}
}
