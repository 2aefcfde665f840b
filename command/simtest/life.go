package simtest

import "time"

// epoch is what a true clock reads when a run begins.
var epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// host is a place on the network, with a clock of its own.
type host struct {
	w    *world
	name string
	// place is its number on the network.
	place int
	skew  time.Duration
}

func (h *host) clock() time.Time { return epoch.Add(h.w.now + h.skew) }

// setClock gives the host a new error. It is for when its programs start: one that
// runs measures spans on the monotonic clock.
func (h *host) setClock() { h.skew = h.w.between(-h.w.trouble.maxSkew, h.w.trouble.maxSkew) }

func (h *host) begin() *life { return &life{host: h} }

// life is one stretch of a program, or of a part of one. Its events are dropped once
// it or its parent has ended, and wait while either is frozen.
type life struct {
	*host

	parent      *life
	ended       bool
	frozenUntil time.Duration
}

func (l *life) child() *life { return &life{host: l.host, parent: l} }

func (l *life) alive() bool { return l != nil && !l.ended && (l.parent == nil || l.parent.alive()) }

func (l *life) awake() bool { return l.alive() && l.thawsAt() <= l.w.now }

func (l *life) thawsAt() time.Duration {
	if l.parent == nil {
		return l.frozenUntil
	}
	return max(l.frozenUntil, l.parent.thawsAt())
}

func (l *life) freeze(span time.Duration) { l.frozenUntil = max(l.frozenUntil, l.w.now+span) }

func (l *life) end() {
	if l != nil {
		l.ended = true
	}
}

func (l *life) after(wait time.Duration, do func()) { l.w.schedule(l, wait, do) }

// every does something now, and again after each interval.
func (l *life) every(interval time.Duration, do func()) {
	var again func()
	again = func() {
		do()
		l.after(interval, again)
	}
	l.after(0, again)
}

// alarm is a timer of which only the newest setting counts.
type alarm struct{ at time.Time }

// set rings at a time on the owner's clock, or never for the zero time.
func (a *alarm) set(owner *life, at time.Time, ring func()) {
	if at.Equal(a.at) {
		return
	}
	if a.at = at; at.IsZero() {
		return
	}

	owner.after(at.Sub(owner.clock()), func() {
		if a.at.Equal(at) {
			a.at = time.Time{}
			ring()
		}
	})
}

// pipe is a local connection: it delays what it carries, and keeps the order.
type pipe struct{ queue []func() }

func (p *pipe) send(reader *life, deliver func()) {
	p.queue = append(p.queue, deliver)
	reader.after(reader.w.upTo(5*time.Millisecond), func() {
		next := p.queue[0]
		p.queue = p.queue[1:]
		next()
	})
}

// signalled takes the value of a channel that a store signals on, if it has one.
func signalled(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
