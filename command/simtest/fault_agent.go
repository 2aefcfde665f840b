package simtest

import "time"

func crashAgent(w *world) {
	if m := w.victim(); m.agentRuns() {
		m.killAgent()
	}
}

func (m *machine) killAgent() {
	m.agent.stop()
	m.w.undoAfter(m.w.outage(), m.startAgent)
}

// flapAgent restarts an agent again and again, while servers still hold the streams of its predecessors.
func flapAgent(w *world) {
	m := w.victim()
	for range w.number(2, 4) {
		w.after(w.upTo(3*time.Second), func() {
			if m.agentRuns() && !w.trouble.healed {
				m.agent.stop()
				m.startAgent()
			}
		})
	}
}

// crashAgentWhileStoring strikes at the moment that saving intent before acting is meant for.
func crashAgentWhileStoring(w *world) {
	if m := w.victim(); m.agentRuns() {
		a := m.agent
		a.doomed = m.killAgent
		w.undoAfter(time.Minute, func() { a.doomed = nil })
	}
}

// restartAgent is an announced restart, which earns the machine a longer absence.
func restartAgent(w *world) {
	if m := w.victim(); m.agentRuns() {
		w.tracef("%s says goodbye", m.name)
		m.agent.connection.send((*session).goodbye)
		m.killAgent()

		// The restart goes wrong, and the machine is never heard of again.
		if w.chance(10) {
			scrap(m)
		}
	}
}

func fillDisk(w *world) {
	m := w.victim()
	w.tracef("%s has a full disk", m.name)
	m.fullDisks++

	w.undoAfter(w.outage(), func() {
		w.tracef("%s has room on its disk", m.name)
		m.fullDisks--
	})
}

// restartFromOldState has an agent come back to a state file that a full disk kept out of date, with no
// server to put it right.
func restartFromOldState(w *world) {
	m := w.victim()
	w.tracef("%s has a full disk, until its agent restarts", m.name)
	m.fullDisks++

	w.undoAfter(w.between(5*time.Second, 20*time.Second), func() {
		if m.fullDisks--; m.agentRuns() && !w.trouble.healed {
			m.agent.stop()
			w.cutFromServers(m)
			m.startAgent()
		}
	})
}

// damageAgentState has the next agent find its state file unreadable, and set it aside.
func damageAgentState(w *world) {
	if m := w.victim(); m.agentRuns() {
		m.killAgent()
		w.tracef("%s loses its state file", m.name)
		m.stored = nil
	}
}

func crashSupervisor(w *world) {
	if m := w.victim(); m.power.alive() {
		m.supervisor.crash(w.between(10*time.Millisecond, 2*time.Second))
	}
}

// crashSupervisorWhileStarting leaves the agent unsure whether a start has arrived.
func crashSupervisorWhileStarting(w *world) {
	m := w.victim()
	if !m.agentRuns() {
		return
	}

	a := m.agent
	a.onStart = func() {
		m.power.after(w.upTo(5*time.Millisecond), func() { m.supervisor.crash(w.upTo(100 * time.Millisecond)) })
	}
	w.undoAfter(time.Minute, func() { a.onStart = nil })
}
