package simtest

import (
	"fmt"
	"strconv"
	"time"

	"github.com/twine/twine/agent/guard"
	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
)

// agent is one agent process: the loop around the real reconciler.
type agent struct {
	machine     *machine
	life        *life
	description broker.Description

	core  *reconcile.Reconciler
	alarm alarm
	// inbox holds the events that will share the next step.
	inbox []reconcile.Event
	// doomed makes the process die at its next store, just before or just after it.
	doomed func()

	connection *connection
	// newest is the highest stamp that this process has been sent.
	newest  peer.Stamp
	watches map[reconcile.Key]*life

	// calls go to the supervisor and updates come from it, for as long as callee lasts.
	calls, updates pipe
	callee         *life
	queued         map[call]bool
	// tending lasts as long as one change to the machine's settings.
	tending *life
	// downloads are those that have been begun.
	downloads []uint64
	// onStart is a fault that waits for the next start.
	onStart func()
}

var (
	markOlderSet    = newMark("an agent is sent a set with a lower stamp")
	markDiedStoring = newMark("an agent dies between storing an intent and acting on it")
	markStoreFailed = newMark("an agent cannot store its state")
)

func (m *machine) startAgent() {
	if !m.power.alive() || m.agentRuns() {
		return
	}
	if m.w.chance(30) {
		m.facts.Version = oneOf(m.w, "0.1.0", "0.1.1", "0.2.0")
	}
	m.w.tracef("%s starts its agent, of release %q", m.name, m.facts.Version)

	a := &agent{machine: m, life: m.power.child(), callee: m.supervisor.life.child()}
	a.watches, a.queued = map[reconcile.Key]*life{}, map[call]bool{}
	a.description = broker.Description{Name: m.name, Address: fmt.Sprintf("192.0.2.%d", m.place), Facts: m.facts}
	config := reconcile.Config{Machine: m.id, BootID: strconv.Itoa(m.boots), Capacity: m.facts.Capacity}
	config.ExclusiveCores = m.facts.ExclusiveCores
	a.core = reconcile.New(config, m.load())
	m.agent = a
	a.tendHost()
	if m.w.reclaim {
		a.patrol(&guard.Guard{})
	}
	if m.volumes != nil {
		a.life.every(volumeInterval, a.tendVolumes)
	}

	a.callee.after(0, func() {
		m.supervisor.list()
		a.life.after(0, a.dial)
	})
}

// load reads the state back through its stored form, so that nothing else outlives an agent.
func (m *machine) load() *reconcile.Stored {
	if m.stored == nil {
		return nil
	}

	loaded := new(reconcile.Stored)
	if err := fsm.Unmarshal(fsm.Marshal(m.stored), loaded); err != nil {
		panic(err)
	}
	return loaded
}

// stop ends the process. Its calls that have not reached the supervisor are lost.
func (a *agent) stop() {
	a.machine.w.tracef("%s loses its agent", a.machine.name)
	a.life.end()
	a.callee.end()
}

func (a *agent) receive(desired *peer.Desired) {
	m := a.machine
	m.w.tracef("%s is sent %v: %v", m.name, desired.Stamp, desired.Assignments)
	m.confirmed = true

	if desired.Stamp.Compare(a.newest) < 0 {
		m.w.mark(markOlderSet)
	} else {
		a.newest = desired.Stamp
	}
	a.step(reconcile.Received{Desired: desired})
}

// step queues events for the loop, which takes all that have piled up.
func (a *agent) step(event reconcile.Event) {
	if a.inbox = append(a.inbox, event); len(a.inbox) == 1 {
		a.life.after(a.machine.w.upTo(5*time.Millisecond), a.decide)
	}
}

func (a *agent) decide() {
	m, events := a.machine, a.inbox
	a.inbox = nil

	effects := a.core.Step(m.clock(), events...)
	for effects.Store != nil {
		done := a.store(effects.Store)
		if !a.life.alive() {
			return
		}
		effects = a.core.Step(m.clock(), done)
	}

	a.supervise(effects)
	a.switchHost(effects.Switch)
	a.keepLeases(effects)
	a.download()
	for _, key := range effects.Unwatch {
		a.unwatch(key)
	}
	for _, watch := range effects.Watch {
		a.watch(watch)
	}
	for _, reports := range effects.Reports {
		a.connection.send(func(far *session) { far.report(reports) })
	}
	a.alarm.set(a.life, effects.Wake, a.decide)
}

func (a *agent) store(stored *reconcile.Stored) reconcile.StoreDone {
	m := a.machine
	if m.fullDisks > 0 {
		m.w.mark(markStoreFailed)
		return reconcile.StoreDone{Problem: "the disk is full"}
	}

	if a.doomed == nil || m.w.chance(70) {
		m.stored = stored
	}
	if a.doomed != nil {
		m.w.markIf(m.stored == stored, markDiedStoring)
		a.doomed()
	}
	return reconcile.StoreDone{}
}
