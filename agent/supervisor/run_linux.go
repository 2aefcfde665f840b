package supervisor

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/structs"
)

// The exit code of an adopted process comes late where init is slow to reap. It is
// worth waiting for when it decides between success and failure.
const (
	exitCodePatience        = 5 * time.Second
	stoppedExitCodePatience = 50 * time.Millisecond
)

// run is one run. A goroutine of its own takes it from start to end, so that none
// waits for another; requests only leave it orders.
type run struct {
	server *server
	key    Key
	spec   *structs.TaskSpec

	// sandbox and output are set before the main process is recorded, and not changed after.
	sandbox *driver.Sandbox
	output  *output
	// So are sidecars, in the spec's order, and the lifeline of a leased run's containers.
	sidecars []*driver.Process
	lifeline *os.File

	// wanted ends when a stop is ordered.
	wanted    context.Context
	orderStop context.CancelFunc
	// spared ends with an eviction, which cuts any stop short.
	spared context.Context
	evict  context.CancelFunc

	// suspending is held while the run is frozen or thawed, and is taken before mu.
	suspending sync.Mutex
	suspended  atomic.Bool

	lease   lease
	private private
	// main is set once the run is supervised.
	main atomic.Pointer[driver.Process]

	stuck, ended chan struct{}
	// unsaved says that the record on disk is behind.
	unsaved atomic.Bool
	// published is guarded by the server's lock.
	published *RunState

	// alive ends with the main process, and so do the commands that execs counts.
	alive    context.Context
	endAlive context.CancelFunc
	execs    atomic.Int64

	mu          sync.Mutex
	record      record
	earlierBoot bool
	unkillable  bool
}

func newRun(server *server, record record) *run {
	r := &run{
		server: server, key: record.intent.Key(), spec: record.intent.Spec, record: record,
		stuck: make(chan struct{}), ended: make(chan struct{}),
	}
	r.lease.over, r.lease.until = make(chan struct{}), record.intent.LeaseUntil
	r.wanted, r.orderStop = context.WithCancel(context.Background())
	r.spared, r.evict = context.WithCancel(context.Background())
	r.alive, r.endAlive = context.WithCancel(context.Background())
	return r
}

// hasEnded is true by the time that any agent hears of the end.
func (r *run) hasEnded() bool { return isClosed(r.ended) }

func (r *run) mustHaveEnded() error {
	if r.hasEnded() {
		return nil
	}
	return structs.Errorf(structs.CodeConflict, "%s has not ended", r.key)
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

func (r *run) progress() progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.record.progress
}

// advance stores a step, and then tells of it.
func (r *run) advance(step func(*progress)) {
	r.mu.Lock()
	defer r.mu.Unlock()

	step(&r.record.progress)
	r.save()
	r.publish()
}

// save needs mu. A run goes on when the disk fails, since it must still be possible to stop it.
func (r *run) save() {
	err := r.record.save()
	if r.unsaved.Store(err != nil); err != nil {
		r.server.logger.Error("cannot update a run's record", "run", r.key, "error", err)
	}
}

// catchUp stores what the disk has refused. Until then the next supervisor would
// kill a process that is not recorded, and lose an exit that is not.
func (r *run) catchUp() {
	if !r.unsaved.Load() {
		return
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsaved.Store(r.record.save() != nil || syncRecord(r.key) != nil)
}

// publish needs mu.
func (r *run) publish() {
	progress := &r.record.progress
	state := RunState{
		Task: r.key.Task, Run: r.key.Run, Meta: r.record.intent.Meta, Phase: PhaseStarting,
		StartedAt: progress.StartedAt, EarlierBoot: r.earlierBoot, Suspended: r.suspended.Load() && progress.Exit == nil,
	}

	if step := progress.Step; step != nil && progress.Exit == nil {
		state.Step = step.Name
	}
	if len(progress.Processes) > 0 {
		state.Phase, state.PID = PhaseRunning, progress.Processes[0].PID
	}
	if progress.Stop != nil {
		state.StopCause = progress.Stop.Cause
	}
	if progress.Stop != nil || progress.MainExit != nil || r.unkillable {
		state.Phase, state.Unkillable = PhaseStopping, r.unkillable
	}
	if progress.Exit != nil {
		state.Phase, state.Exit, state.Unkillable = PhaseEnded, progress.Exit, false
	}

	// A stream of equal states would only wake the agent for nothing.
	if last := r.published; last == nil || last.Phase != state.Phase || last.PID != state.PID ||
		last.Unkillable != state.Unkillable || last.Step != state.Step || last.Suspended != state.Suspended {
		r.server.publish(r, state)
	}
}

// supervise sees a run from its main process to its end.
func (r *run) supervise(main *driver.Process) {
	r.main.Store(main)
	r.watchSidecars()
	r.await(main)

	expired := isClosed(r.lease.over)
	forced := expired || !isClosed(main.Done())
	r.beginEnding()
	r.thaw()
	if forced {
		r.destroy(main)
	}

	patience := exitCodePatience
	if r.wanted.Err() != nil {
		patience = stoppedExitCodePatience
	}
	status := main.Status(patience)
	r.advance(func(p *progress) {
		if p.MainExit == nil {
			p.MainExit = &mainExit{Status: status, OutOfMemory: r.sandbox.OutOfMemory(), Forced: forced}
			p.MainExit.LeaseOver = expired && (status == nil || status.Signal == unix.SIGKILL)
		}
	})

	if !forced {
		r.stopSidecars()
		r.askOthersToStop()
		r.destroy(main)
	}
	r.end(describeExit(r.spec, r.progress()))
}
