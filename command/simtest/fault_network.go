package simtest

import "time"

// partition cuts some hosts off from the rest, in both directions or in one.
func partition(w *world) {
	w.separate(func(int) bool { return w.chance(35) })
}

func isolateLeader(w *world) {
	leader := w.someShard().leader.server.place
	w.separate(func(place int) bool { return place == leader || place >= serverCount && w.chance(20) })
}

func (w *world) separate(chosen func(place int) bool) {
	var inside, outside []int
	for place := range serverCount + len(w.machines) {
		if chosen(place) {
			inside = append(inside, place)
		} else {
			outside = append(outside, place)
		}
	}
	w.cutBetween(inside, outside)
}

// cutMachineFromServers leaves gossip as the only sign of a machine's life.
func cutMachineFromServers(w *world) { w.cutFromServers(w.victim()) }

func (w *world) cutFromServers(m *machine) {
	var servers []int
	for _, s := range w.servers {
		servers = append(servers, s.place)
	}
	w.cutBetween([]int{m.place}, servers)
}

func (w *world) cutBetween(inside, outside []int) {
	direction := oneOf(w, "both ways", "both ways", "outward", "inward")

	var links []link
	for _, in := range inside {
		for _, out := range outside {
			if direction != "inward" {
				links = append(links, link{from: in, to: out})
			}
			if direction != "outward" {
				links = append(links, link{from: out, to: in})
			}
		}
	}

	w.tracef("the network is cut %s between hosts %v and %v", direction, inside, outside)
	mend := w.network.cut(links)
	w.undoAfter(w.outage(), func() {
		w.tracef("the network is mended between hosts %v and %v", inside, outside)
		mend()
	})
}

// spoilNetwork has messages lost, late and repeated, and thereby reordered.
func spoilNetwork(w *world) {
	n := &w.network
	n.lost, n.late, n.repeated = oneOf(w, 0, 5, 25), oneOf(w, 0, 10, 40), oneOf(w, 0, 10, 40)
	w.tracef("the network loses %d%%, delays %d%% and repeats %d%%", n.lost, n.late, n.repeated)

	w.undoAfter(w.between(5*time.Second, 40*time.Second), func() { n.lost, n.late, n.repeated = 0, 0, 0 })
}
