// Package liveness decides which machines are down. The streams decide, gossip only
// earns a machine more time, and nothing but verdicts reaches the log.
//
// Tracker is the pure core, which a group's leader runs. Every server relays the
// heartbeats of its streams to it. The package knows nothing of tasks.
package liveness

import (
	"iter"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// The times after which a silent machine is down.
const (
	// Timeout applies by default.
	Timeout = 10 * time.Second
	// Grace applies to a machine that this leader has not heard yet: after an
	// election or a restart, agents first have to find their way back.
	Grace = 15 * time.Second
	// LongestGrace applies instead while others are still coming back, as a large fleet's are on a slow server.
	LongestGrace = 2 * time.Minute
	// VouchedTimeout applies while other machines can still reach it by gossip.
	VouchedTimeout = time.Minute
	// GoodbyeTimeout applies to an agent that has announced a restart.
	GoodbyeTimeout = 5 * time.Minute
	// RebootTimeout applies when that is a reboot for a host profile, which may reinstall the machine.
	RebootTimeout = 30 * time.Minute
)

const (
	// JudgeInterval is how often a leader asks for verdicts.
	JudgeInterval = 500 * time.Millisecond
	// MaxVerdicts bounds one round, and so the rate at which tasks are replaced.
	MaxVerdicts = 500
	// maxStall is the longest gap between two rounds after which silence still
	// means something. After a longer one it was this process that did not listen.
	maxStall = 3 * time.Second
	// missing is the silence after which a machine has skipped a beat.
	missing = 5 * time.Second
	// vouchLasts is how long one vouch counts.
	vouchLasts = 5 * time.Second
	// goodbyeLag is how long after a goodbye a beat may still be one that was sent before it.
	goodbyeLag = 2 * time.Second
)

// Beats is the news of machines that one server passes on, by their ids.
type Beats struct {
	Alive      []string `codec:"alive,omitempty"`
	Vouched    []string `codec:"vouched,omitempty"`
	Suspects   []string `codec:"suspects,omitempty"`
	Restarting []string `codec:"restarting,omitempty"`
	// Fleets are the keys of simulated fleets that are alive, with all their machines.
	Fleets []string `codec:"fleets,omitempty"`
}

// Standing is what a group has stored about a machine.
type Standing struct {
	ID         string
	DownSince  time.Time
	Held       bool
	Restarting bool
	// Rebooting is root's word on a machine that is restarting.
	Rebooting bool
	Outages   structs.Outages
	// Fleet is root's word too: the key of the fleet that simulates it, if one does.
	Fleet string
}

// Tracker remembers when each machine of one group was heard, for one term of leadership.
type Tracker struct {
	machines map[string]*contact
	// contacts are the same, in an order that depends only on the calls that were made.
	contacts []*contact
	// watched are those that a round looks at. The others were well, and stay so until sweepAt even if they are not heard again.
	watched []*contact
	sweepAt time.Time
	// fleets has when each simulated fleet was heard.
	fleets map[string]*time.Time
	judged time.Time
	// massLoss is when so many machines were last missing that replacements were held.
	massLoss time.Time
	// straggled is when a machine was last heard that had been long in finding this leader.
	straggled time.Time
}

// contact begins with all that a round reads of a machine which is well.
type contact struct {
	// calm says that nothing is stored against it, and that it has not said goodbye.
	calm, watched bool
	fleet         *time.Time
	heard         time.Time

	// since is when this tracker began to listen for the machine.
	since, vouched, left time.Time
	standing             Standing
	// at is its place among the contacts.
	at int
}

// NewTracker returns a Tracker that has heard nothing.
func NewTracker(now time.Time) *Tracker {
	return &Tracker{machines: map[string]*contact{}, fleets: map[string]*time.Time{}, judged: now, massLoss: now}
}

// See takes in a machine of the group, or a change in its standing.
func (t *Tracker) See(machine Standing, now time.Time) {
	known := t.machines[machine.ID]
	if known == nil {
		known = &contact{since: now, at: len(t.contacts)}
		t.machines[machine.ID], t.contacts = known, append(t.contacts, known)
	}

	if machine.Fleet != "" && t.fleets[machine.Fleet] == nil {
		t.fleets[machine.Fleet] = &time.Time{}
	}
	known.catchUp()
	known.fleet = t.fleets[machine.Fleet]

	// It takes up a goodbye that an earlier leader heard. Like every other wait, its own begins anew.
	if machine.Restarting && !known.standing.Restarting && known.left.IsZero() {
		known.left = now
	}
	known.standing = machine
	t.disturb(known)
}

// disturb has the next round look at the machine.
func (t *Tracker) disturb(known *contact) {
	if known.calm = false; !known.watched {
		known.watched, t.watched = true, append(t.watched, known)
	}
}

// Forget takes in that a machine is not the group's.
func (t *Tracker) Forget(id string) {
	if gone := t.machines[id]; gone != nil {
		last := t.contacts[len(t.contacts)-1]
		t.contacts[gone.at], last.at = last, gone.at
		t.contacts = slices.Delete(t.contacts, len(t.contacts)-1, len(t.contacts))
		delete(t.machines, id)
		gone.watched = false
	}
}

// SeeOnly takes in all the group's machines, and forgets any other.
func (t *Tracker) SeeOnly(machines iter.Seq[Standing], now time.Time) {
	var contacts []*contact
	seen := make(map[string]*contact, len(t.machines))

	for machine := range machines {
		t.See(machine, now)
		known := t.machines[machine.ID]
		seen[machine.ID], known.at, contacts = known, len(contacts), append(contacts, known)
	}
	t.machines, t.contacts, t.sweepAt = seen, contacts, time.Time{}
}

// Hear takes in a server's news. News of machines that it has not seen is ignored.
func (t *Tracker) Hear(beats Beats, now time.Time) {
	each := func(ids []string, note func(*contact)) {
		for _, id := range ids {
			if known := t.machines[id]; known != nil {
				note(known)
			}
		}
	}

	each(beats.Alive, func(c *contact) {
		if c.heard.Before(c.since) && now.Sub(c.since) > missing {
			t.straggled = now
		}

		c.heard = now
		if now.Sub(c.left) > goodbyeLag {
			c.left = time.Time{}
		}
	})
	each(beats.Vouched, func(c *contact) { c.vouched = now })
	each(beats.Suspects, func(c *contact) { c.vouched = time.Time{} })
	each(beats.Restarting, func(c *contact) {
		c.left = now
		t.disturb(c)
	})

	for _, key := range beats.Fleets {
		if heard := t.fleets[key]; heard != nil {
			*heard = now
		}
	}
}

// Present reports whether some agent may be speaking for the machine right now.
func (t *Tracker) Present(id string, now time.Time) bool {
	known := t.machines[id]
	if known == nil {
		return true
	}

	switch known.catchUp(); {
	case !known.left.IsZero():
		return false
	case known.heard.IsZero():
		return now.Sub(known.since) < Timeout
	}
	return now.Sub(known.heard) < missing || now.Sub(known.since) < missing
}

// Judge is SeeOnly and Verdicts, for a caller that does not know what has changed.
func (t *Tracker) Judge(machines iter.Seq[Standing], now time.Time) []fsm.Verdict {
	t.SeeOnly(machines, now)
	return t.Verdicts(now)
}

// Verdicts returns those that differ from the machines' standing. It gives them again until they are stored.
func (t *Tracker) Verdicts(now time.Time) []fsm.Verdict {
	stalled, lately := now.Sub(t.judged) > maxStall, now.Add(-missing)
	t.judged = now

	if stalled {
		for _, known := range t.contacts {
			known.since = now
		}
	}
	t.narrow(now)

	var verdicts []fsm.Verdict
	losses := lossCount{excused: map[string]bool{}, expected: len(t.contacts) - len(t.watched)}
	for _, known := range t.watched {
		machine, down := &known.standing, !known.standing.DownSince.IsZero()
		known.calm = !down && !machine.Held && !machine.Restarting && len(machine.Outages) == 0 && known.left.IsZero()
		losses.count(machine, known.silence(now), now)

		if (down || machine.Restarting) && known.heard.After(lately) && known.left.IsZero() {
			verdicts = append(verdicts, fsm.Verdict{Machine: machine.ID})
		} else if machine.Held || (!down && known.overdue(now) && !t.mayFollow(known, now)) {
			verdicts = append(verdicts, fsm.Verdict{Machine: machine.ID, Down: true, Held: machine.Held})
		}
	}
	return t.applyHold(verdicts, &losses, now)
}

// mayFollow reports whether a machine that this leader has not heard may be queued behind those that are still arriving.
func (t *Tracker) mayFollow(c *contact, now time.Time) bool {
	return c.heard.Before(c.since) && now.Sub(t.straggled) < missing && now.Sub(c.since) < LongestGrace
}

// narrow leaves watched only the machines that are not well.
func (t *Tracker) narrow(now time.Time) {
	candidates, sweep := t.watched, !now.Before(t.sweepAt)
	if sweep {
		candidates, t.sweepAt = t.contacts, now.Add(missing)
	}

	t.watched = nil
	for _, known := range candidates {
		if !sweep && !known.watched {
			continue // It is forgotten.
		}

		known.catchUp()
		lapses := known.heard.Add(missing)
		if known.watched = !known.calm || !lapses.After(now); known.watched {
			t.watched = append(t.watched, known)
		} else if lapses.Before(t.sweepAt) {
			t.sweepAt = lapses
		}
	}
}

// catchUp takes its fleet's last beat for the machine's own.
func (c *contact) catchUp() {
	if c.fleet != nil && c.fleet.After(c.heard) {
		c.heard = *c.fleet
	}
}

// silence returns for how long the machine has been expected and not heard.
func (c *contact) silence(now time.Time) time.Duration {
	if !c.left.IsZero() && !c.overdue(now) {
		return 0
	}
	return min(now.Sub(c.heard), now.Sub(c.since))
}

func (c *contact) overdue(now time.Time) bool {
	silent := min(now.Sub(c.heard), now.Sub(c.since))
	switch {
	case !c.left.IsZero() && c.standing.Rebooting:
		return now.Sub(c.left) > RebootTimeout
	case !c.left.IsZero():
		return now.Sub(c.left) > GoodbyeTimeout
	case now.Sub(c.vouched) < vouchLasts:
		return silent > VouchedTimeout
	case c.heard.Before(c.since):
		return silent > Grace
	}
	return silent > Timeout
}
