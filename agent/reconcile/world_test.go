package reconcile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// world plays the disk, the supervisor and the servers for one reconciler, and
// keeps a diary of what it is told. A story reads the diary with expect.
type world struct {
	t     *testing.T
	agent *Reconciler
	boot  string
	cores structs.ExclusiveCores
	now   time.Time
	wake  time.Time
	diary []string

	stored   *Stored
	stores   int
	diskFull bool

	runs map[Key]Run
	// slow makes the supervisor leave starts and stops for the story to finish, and deaf makes it drop them.
	slow, deaf bool

	// host is how the machine stands, and asked is the newest switch, which the story finishes.
	host  Host
	asked *Switch

	desired  *peer.Desired
	reports  map[uint64]peer.Report
	messages int
	// asFleet says of each placement whether it was last reported as of the fleet jobs.
	asFleet map[uint64]bool
	// noAcks makes the servers take reports and not answer.
	noAcks bool
}

const second = structs.Duration(time.Second)

// newWorld starts an agent with an open stream, on a machine of four cores.
func newWorld(t *testing.T) *world {
	w := &world{
		t: t, boot: "first", now: time.Unix(1_900_000_000, 0),
		runs: map[Key]Run{}, reports: map[uint64]peer.Report{}, desired: &peer.Desired{Machine: "m"},
		asFleet: map[uint64]bool{},
	}
	w.restartAgent()
	w.step(StreamOpened{})
	return w
}

// task is an assignment with its spec. Its job's name and its placement make it "web/1".
type task struct {
	peer.Assignment

	spec structs.TaskSpec
}

func service(job string, placement uint64) task {
	return task{
		Assignment: peer.Assignment{Task: structs.TaskID{Entitlement: "default", Job: job}, Placement: placement},
		spec: structs.TaskSpec{
			Command:   []string{job},
			Resources: structs.TaskResources{CPU: structs.Core},
			Restart:   structs.Restart{Delay: second, MaxDelay: 4 * second},
		},
	}
}

func batch(job string, placement uint64) task {
	once := service(job, placement)
	once.Batch = true
	return once
}

func (t task) stopped() task {
	t.Stop = true
	return t
}

func (t task) attempt(attempt int) Key {
	return Key{Task: t.Task, Run: structs.RunID{Placement: t.Placement, Attempt: attempt}}
}

func name(key Key) string { return key.Task.Job + "/" + key.Run.String() }

// set makes the servers' next desired set, without sending it.
func (w *world) set(tasks ...task) *peer.Desired {
	next := &peer.Desired{
		Machine: "m", Stamp: peer.Stamp{Index: w.desired.Stamp.Index + 1}, Returns: w.desired.Returns,
		Specs: map[structs.SpecHash]*structs.TaskSpec{},
	}
	for _, task := range tasks {
		task.Spec, task.Sequence = task.spec.Hash(), w.reports[task.Placement].Sequence
		next.Assignments, next.Specs[task.Spec] = append(next.Assignments, task.Assignment), &task.spec
	}
	w.desired = next
	return next
}

func (w *world) desire(tasks ...task) { w.step(Received{w.set(tasks...)}) }

// connect opens a stream, which begins with the newest set.
func (w *world) connect() {
	w.now = w.now.Add(time.Millisecond)
	w.step(StreamOpened{}, Received{w.desired})
}

// restartAgent leaves the new agent without a stream.
func (w *world) restartAgent() {
	w.agent = New(Config{Machine: "m", BootID: w.boot, Capacity: structs.Resources{
		CPU: 4 * structs.Core, GPU: 2 * structs.WholeGPU,
	}, ExclusiveCores: w.cores, Host: w.host}, w.stored)
	w.restartSupervisor()
}

func (w *world) restartSupervisor() { w.step(RunsListed{slices.Collect(maps.Values(w.runs))}) }

func (w *world) reboot() {
	w.boot += "+"
	for key, run := range w.runs {
		if run.EarlierBoot = true; run.Exit == nil {
			run.Exit = &structs.Exit{Cause: structs.ExitLost, Time: w.now}
		}
		w.runs[key] = run
	}
	w.restartAgent()
}

// pass lets time go by, waking the agent only when it has asked.
func (w *world) pass(duration time.Duration) {
	end := w.now.Add(duration)
	for !w.wake.IsZero() && !w.wake.After(end) {
		if !w.wake.After(w.now) {
			w.t.Fatalf("the agent asks to be woken at %s, which has passed", w.wake)
		}
		w.now = w.wake
		w.step()
	}
	w.now = end
}

func (w *world) change(key Key, edit func(*Run)) Event {
	run := w.runs[key]
	edit(&run)
	w.runs[key] = run
	return RunChanged{run}
}

// exitUnseen ends a run and returns the news of it.
func (w *world) exitUnseen(key Key, cause structs.ExitCause, code int) Event {
	return w.change(key, func(run *Run) { run.Exit = &structs.Exit{Cause: cause, Code: &code, Time: w.now} })
}

func (w *world) exit(key Key, code int) { w.step(w.exitUnseen(key, structs.ExitByItself, code)) }

func (w *world) finishStop(key Key) { w.step(w.exitUnseen(key, structs.ExitStopped, 143)) }

func (w *world) step(events ...Event) {
	effects := w.agent.Step(w.now, events...)
	w.wake = effects.Wake

	var answers []Event
	if effects.Store != nil {
		answers = append(answers, w.store(effects.Store))
	}
	answers = append(answers, w.supervise(effects)...)
	for _, message := range effects.Reports {
		answers = append(answers, w.commit(message)...)
	}

	for _, answer := range answers {
		w.step(answer)
	}
}

func (w *world) store(stored *Stored) Event {
	if w.diskFull {
		return StoreDone{Problem: "the disk is full"}
	}
	w.stored, w.stores = stored, w.stores+1
	return StoreDone{}
}

func (w *world) supervise(effects Effects) (answers []Event) {
	for _, launch := range effects.Start {
		w.note("start %s", name(launch.Key))
		if _, exists := w.runs[launch.Key]; exists || w.deaf {
			continue
		}
		answers = append(answers, w.change(launch.Key, func(run *Run) {
			run.Key, run.Holding = launch.Key, launch.Holding()
		}))
		if !w.slow {
			answers = append(answers, w.change(launch.Key, func(run *Run) { run.PID, run.StartedAt = 100, w.now }))
		}
	}

	for _, stop := range effects.Stop {
		w.note("stop %s: %s", name(stop.Key), cmp.Or(stop.Message, string(stop.Cause)))
		if w.deaf {
			continue
		}
		answers = append(answers, w.change(stop.Key, func(run *Run) { run.Stopping = true }))
		if !w.slow {
			answers = append(answers, w.exitUnseen(stop.Key, stop.Cause, 143))
		}
	}

	for _, change := range effects.Suspend {
		w.note("suspend %s: %t", name(change.Key), change.Suspended)
		answers = append(answers, w.change(change.Key, func(run *Run) { run.Suspended = change.Suspended }))
	}

	for _, extension := range effects.Extend {
		w.note("extend %s to %s", name(extension.Key), extension.Until)
	}
	if effects.AskForLeases {
		w.note("ask for leases")
	}

	if effects.Switch != nil {
		w.asked = effects.Switch
		w.note("switch %d to %q, in place: %t", w.asked.Target.Serial, w.asked.Target.Name, w.asked.InPlace)
	}
	for _, key := range effects.Forget {
		delete(w.runs, key)
	}
	for _, key := range effects.Remove {
		w.note("remove %s/%d", key.Task.Job, key.Run.Placement)
		maps.DeleteFunc(w.runs, func(other Key, _ Run) bool { return other.comparePlacement(key) == 0 })
	}
	for _, watch := range effects.Watch {
		w.note("watch %s", name(watch.Key))
	}
	for _, key := range effects.Unwatch {
		w.note("unwatch %s", name(key))
	}
	return answers
}

func (w *world) commit(message peer.Reports) []Event {
	w.messages++
	var acked Acked
	for _, report := range message.Reports {
		line := describe(report)
		w.asFleet[report.Run.Placement] = message.Fleet
		if report.Sequence > w.reports[report.Run.Placement].Sequence {
			w.reports[report.Run.Placement] = report
		} else {
			line += " (no news)"
		}
		w.note("%s", line)
		acked.Acks = append(acked.Acks, peer.Ack{
			Task: report.Task, Placement: report.Run.Placement, Sequence: report.Sequence,
		})
	}

	if w.noAcks {
		return nil
	}
	return []Event{acked}
}

func describe(report peer.Report) string {
	line := fmt.Sprintf("%s is %s", name(Key{report.Task, report.Run}), report.State)
	add := func(when bool, text string) {
		if when {
			line += text
		}
	}
	add(report.Healthy, ", healthy")
	add(report.Failures > 0, fmt.Sprintf(", failures %d", report.Failures))
	add(report.Unkillable, ", unkillable")
	add(report.Final, ", final")
	add(report.Note != "", ": "+report.Note)
	return line
}

func (w *world) note(format string, args ...any) {
	w.diary = append(w.diary, fmt.Sprintf(format, args...))
}

// expect checks all that has happened since the last expect or skip.
func (w *world) expect(lines ...string) {
	w.t.Helper()
	if !slices.Equal(w.diary, lines) {
		w.t.Fatalf("got:\n\t%s\nwant:\n\t%s", strings.Join(w.diary, "\n\t"), strings.Join(lines, "\n\t"))
	}
	w.skip()
}

func (w *world) skip() { w.diary = nil }
