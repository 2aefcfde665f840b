package simtest

import "time"

// network carries messages between hosts.
type network struct {
	w       *world
	latency time.Duration
	// cuts counts the partitions that block each direction.
	cuts map[link]int
	// lost, late and repeated are percentages of messages.
	lost, late, repeated int
}

type link struct{ from, to int }

// lateness is how late a message can be. It is past every timeout that causes a retry.
const lateness = 6 * time.Second

func newNetwork(w *world) network {
	latency := oneOf(w, time.Millisecond, 10*time.Millisecond, 60*time.Millisecond)
	return network{w: w, cuts: map[link]int{}, latency: latency}
}

func (n *network) reaches(from, to *host) bool { return n.cuts[link{from.place, to.place}] == 0 }

// linked reports whether two programs can hold a conversation now.
func (n *network) linked(a, b *life) bool {
	return a.awake() && b.awake() && n.reaches(a.host, b.host) && n.reaches(b.host, a.host)
}

// send delivers a message any number of times, and reports whether that is once at least.
func (n *network) send(from *host, to *life, deliver func()) bool {
	switch {
	case !to.alive():
		return false
	case from == to.host:
		to.after(0, deliver)
		return true
	case !n.reaches(from, to.host) || n.w.chance(n.lost):
		return false
	}

	delay := n.w.upTo(n.latency)
	if n.w.chance(n.late) {
		delay += n.w.upTo(lateness)
	}
	to.after(delay, deliver)

	if n.w.chance(n.repeated) {
		to.after(n.w.upTo(lateness), deliver)
	}
	return true
}

// cut blocks links until the returned function is called.
func (n *network) cut(links []link) (mend func()) {
	for _, blocked := range links {
		n.cuts[blocked]++
	}
	return func() {
		for _, blocked := range links {
			if n.cuts[blocked]--; n.cuts[blocked] == 0 {
				delete(n.cuts, blocked)
			}
		}
	}
}
