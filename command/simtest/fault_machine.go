package simtest

import "time"

func rebootMachine(w *world) {
	if m := w.victim(); m.power.alive() {
		m.die()
		w.undoAfter(w.outage(), m.boot)
	}
}

func strandMachine(w *world) {
	if !strandLeaseHolder(w) {
		strand(w.victim())
	}
}

// strand cuts a machine off for long enough to be given up, with processes that are slow to die once
// it is back. By then it may have another owner.
func strand(m *machine) {
	w, outage := m.w, m.w.between(15*time.Second, 30*time.Second)
	for r := range m.processes() {
		r.stuckUntil = w.now + outage + 30*time.Second
	}

	w.tracef("%s is stranded for %s", m.name, outage)
	w.undoAfter(outage, w.network.cut(m.links()))
}

// links returns all those to and from the machine.
func (m *machine) links() (links []link) {
	for place := range serverCount + len(m.w.machines) {
		links = append(links, link{from: m.place, to: place}, link{from: place, to: m.place})
	}
	return links
}

// scrapMachine is a death that healing does not undo.
func scrapMachine(w *world) {
	if m := w.victim(); m.power.alive() {
		scrap(m)
	}
}

func scrap(m *machine) {
	m.die()
	m.scrapped = true
}

// loseManyMachines takes most machines at once, by their power or by their network. Some may never return.
func loseManyMachines(w *world) {
	if w.chance(40) {
		w.separate(func(place int) bool { return place >= serverCount && w.chance(90) })
		return
	}

	outage, scrapped := w.between(10*time.Second, time.Minute), oneOf(w, 0, 30, 100, 100)
	for _, m := range w.machines {
		if m.power.alive() && w.chance(85) {
			m.die()
			m.scrapped = w.chance(scrapped)
			w.undoAfter(outage+w.upTo(5*time.Second), m.boot)
		}
	}
}
