package simtest

import "time"

// faults are all that can go wrong. Each undoes itself, at the latest when the world heals.
var faults = []func(*world){
	partition, isolateLeader, cutMachineFromServers, spoilNetwork,
	forceElection, crashServer, crashAllServers, freezeServer, lagFollower, compactLog,
	crashAgent, flapAgent, crashAgentWhileStoring, restartAgent,
	fillDisk, restartFromOldState, damageAgentState, crashSupervisor, crashSupervisorWhileStarting,
	rebootMachine, strandMachine, scrapMachine, loseManyMachines, loseManyMachines,
	killProcess, sickenProcess, wedgeProcess, failStarts,
}

// trouble is the state of a run's faults.
type trouble struct {
	// chosen are this seed's faults. With only a few kinds, each strikes often enough to meet itself and the others.
	chosen  []func(*world)
	maxSkew time.Duration
	undo    []func()
	healed  bool
	// victim is the machine that was struck last.
	victim *machine
}

func (w *world) planFaults(storm time.Duration) {
	for range w.number(2, 8) {
		w.trouble.chosen = append(w.trouble.chosen, oneOf(w, faults...))
	}

	for range w.number(2, oneOf(w, 6, 12, 30)) {
		w.after(w.upTo(storm), func() {
			w.strike()
			w.faultSoon()
		})
	}

	w.planAmbushes()

	// Some seeds also strike at machines in the middle of a stop, and at leaders in the middle of a decision.
	eagerness := oneOf(w, 0, 0, 5, 15)
	w.on.stopped.add(func(r *run) {
		if w.chance(eagerness) {
			w.trouble.victim = r.machine
			w.faultSoon()
		}
	})
	w.on.planned.add(func(planning) {
		if w.chance(eagerness) {
			w.faultSoon()
		}
	})
}

// faultSoon may aim a fault at what has just begun, which is when it finds the most.
func (w *world) faultSoon() {
	if w.chance(50) {
		w.after(w.upTo(oneOf(w, 8*w.network.latency, time.Second, 5*time.Second)), w.strike)
	}
}

func (w *world) strike() {
	if !w.trouble.healed {
		oneOf(w, w.trouble.chosen...)(w)
	}
}

// outage returns how long a fault lasts: too short to notice, or about or past the time that makes a machine down.
func (w *world) outage() time.Duration {
	return w.upTo(oneOf(w, time.Second, 8*time.Second, 25*time.Second, 50*time.Second))
}

// undoAfter ends a fault after a span, or when the world heals.
func (w *world) undoAfter(span time.Duration, undo func()) {
	done := false
	once := func() {
		if !done {
			done = true
			undo()
		}
	}

	w.after(span, once)
	w.trouble.undo = append(w.trouble.undo, once)
}

func (w *world) heal() {
	w.tracef("the world heals")
	w.trouble.healed = true
	for _, undo := range w.trouble.undo {
		undo()
	}
}

// victim returns a machine to strike. It is often the last one again, so that faults pile up.
func (w *world) victim() *machine {
	if w.trouble.victim == nil || w.chance(50) {
		w.trouble.victim = oneOf(w, w.machines...)
	}
	return w.trouble.victim
}
