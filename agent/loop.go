package agent

import (
	"context"
	"sync"
	"time"

	"github.com/twine/twine/agent/catalog"
	"github.com/twine/twine/agent/image"
	"github.com/twine/twine/agent/logs"
	"github.com/twine/twine/agent/profile"
	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/agent/stream"
	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/agent/vault"
	"github.com/twine/twine/agent/volume"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// maxQueuedEvents bounds what waits for the loop. Past it, the senders wait.
const maxQueuedEvents = 64

// loop feeds the reconciler, and does what it says.
type loop struct {
	config     Config
	supervisor *supervisor.Client
	stream     *stream.Stream
	calls      *calls
	gpus       gpus
	images     *image.Store
	host       *profile.Switcher
	secrets    *vault.Store
	volumes    *volume.Store
	catalog    *catalog.Catalog
	load       *load
	guard      *guarded
	// boot names this boot of the machine, at this address.
	boot string
	// runAuthorities has, by its supervisor.Key, the CAs of each run with an API identity.
	runAuthorities sync.Map

	events  chan reconcile.Event
	stopped chan struct{}

	// mutex guards core, which readers of logs also ask.
	mutex sync.Mutex
	core  *reconcile.Reconciler

	// The rest belongs to the goroutine of run.
	watches       map[reconcile.Key]context.CancelFunc
	downloads     map[uint64]context.CancelFunc
	probing       sync.WaitGroup
	diskProblem   string
	supervisorPID int
}

func newLoop(config Config, client *supervisor.Client) *loop {
	return &loop{
		config: config, supervisor: client, calls: newCalls(), load: newLoad(client), guard: newGuarded(),
		volumes: volume.Open(config.Volumes, config.DataDir),
		events:  make(chan reconcile.Event, maxQueuedEvents),
		stopped: make(chan struct{}),
		watches: map[reconcile.Key]context.CancelFunc{}, downloads: map[uint64]context.CancelFunc{},
	}
}

func (l *loop) run(ctx context.Context, first supervisor.Update) {
	defer l.probing.Wait()
	defer l.calls.finish()
	defer close(l.stopped)

	timer := time.NewTimer(0)
	defer timer.Stop()

	for events := l.eventsOf(first); ; {
		timer.Stop()
		if wake := l.step(ctx, events); !wake.IsZero() {
			timer.Reset(time.Until(wake))
		}

		events = nil
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		case event := <-l.events:
			events = append(events, event)
		case update, open := <-l.supervisor.Updates():
			if !open {
				return
			}
			events = l.eventsOf(update)
		}

		// What has piled up shares one store.
		for range len(l.events) {
			events = append(events, <-l.events)
		}
	}
}

// step returns when the reconciler wants the next one.
func (l *loop) step(ctx context.Context, events []reconcile.Event) time.Time {
	effects := l.decide(events...)
	for effects.Store != nil {
		effects = l.decide(l.store(effects.Store))
	}

	l.keepSecrets(events)
	l.keepVolumes()
	l.supervise(effects)
	l.keepLeases(effects)
	l.keepDownloading(ctx)
	l.steerHost(effects)
	for _, key := range effects.Unwatch {
		l.unwatch(key)
	}
	for _, watch := range effects.Watch {
		l.watch(ctx, watch)
	}
	for _, reports := range effects.Reports {
		l.stream.Send(reports)
	}
	return effects.Wake
}

func (l *loop) decide(events ...reconcile.Event) reconcile.Effects {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.core.Step(time.Now(), events...)
}

func (l *loop) keepVolumes() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.volumes.Want(l.core.Volumes())
}

func (l *loop) store(stored *reconcile.Stored) reconcile.StoreDone {
	problem := ""
	if err := saveState(l.config.DataDir, stored); err != nil {
		problem = diskProblem(l.config.DataDir, err)
	}

	switch problem {
	case l.diskProblem:
	case "":
		l.config.Logger.Info("the agent can write to its disk again")
	default:
		l.config.Logger.Error(problem)
	}
	l.diskProblem = problem
	return reconcile.StoreDone{Problem: problem}
}

func (l *loop) post(event reconcile.Event) {
	select {
	case l.events <- event:
	case <-l.stopped:
	}
}

// The loop is the stream's Handler.

func (l *loop) Opened()                       { l.post(reconcile.StreamOpened{}) }
func (l *loop) Closed()                       { l.post(reconcile.StreamClosed{}) }
func (l *loop) Desired(desired *peer.Desired) { l.post(reconcile.Received{Desired: desired}) }
func (l *loop) Acked(acks []peer.Ack)         { l.post(reconcile.Acked{Acks: acks}) }

func (l *loop) serveLogs(ctx context.Context, call peer.LogsCall, send func(peer.LogBatch) error) error {
	return logs.Serve(ctx, supervisor.LogDir(l.config.supervisorDir()), call, l.over, send)
}

func (l *loop) over(task structs.TaskID, placement uint64) bool {
	// A set that still waits in the queue may hold the placement, and the reader asks again.
	if len(l.events) > 0 {
		return false
	}

	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.core.Over(task, placement)
}
