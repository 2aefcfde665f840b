// Package liveness decides which machines are down. The streams decide, gossip only
// earns a machine more time, and nothing but verdicts reaches the log.
//
// Tracker is the pure core, which a group's leader runs. Every server relays the
// heartbeats of its streams to it. The package knows nothing of tasks.
package liveness

import (
	"iter"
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
	// VouchedTimeout applies while other machines can still reach it by gossip.
	VouchedTimeout = time.Minute
	// GoodbyeTimeout applies to an agent that has announced a restart.
	GoodbyeTimeout = 5 * time.Minute
	// RebootTimeout applies when that is a reboot for a host profile, which may reinstall the machine.
	RebootTimeout = 30 * time.Minute
)

const (
	// JudgeInterval is how often a leader calls Judge.
	JudgeInterval = 500 * time.Millisecond
	// maxStall is the longest gap between two calls of Judge after which silence still
	// means something. After a longer one it was this process that did not listen.
	maxStall = 3 * time.Second
	// missing is the silence after which a machine has skipped a beat.
	missing = 5 * time.Second
	// vouchLasts is how long one vouch counts.
	vouchLasts = 5 * time.Second
	// goodbyeLag is how long after a goodbye a beat may still be one that was sent before it.
	goodbyeLag = 2 * time.Second
	// maxVerdicts bounds one round, and so the rate at which tasks are replaced.
	maxVerdicts = 500
)

// Beats is the news of machines that one server passes on, by their ids.
type Beats struct {
	Alive    []string `codec:"alive,omitempty"`
	Vouched  []string `codec:"vouched,omitempty"`
	Suspects []string `codec:"suspects,omitempty"`
	Leaving  []string `codec:"leaving,omitempty"`
}

// Standing is what a group has stored about a machine.
type Standing struct {
	ID        string
	DownSince time.Time
	Held      bool
	Leaving   bool
	// Rebooting is root's word on a machine that is leaving.
	Rebooting bool
	Outages   structs.Outages
}

// Tracker remembers when each machine of one group was heard, for one term of leadership.
type Tracker struct {
	machines map[string]*contact
	judged   time.Time
	// massLoss is when so many machines were last missing that replacements were held.
	massLoss time.Time
}

type contact struct {
	// since is when this tracker began to listen for the machine.
	since                time.Time
	heard, vouched, left time.Time
	// leaving and rebooting are what the machine's standing said at the last look.
	leaving, rebooting bool
}

// NewTracker returns a Tracker that has heard nothing.
func NewTracker(now time.Time) *Tracker {
	return &Tracker{machines: map[string]*contact{}, judged: now, massLoss: now}
}

// Hear takes in a server's news. News of machines that Judge has not been shown is ignored.
func (t *Tracker) Hear(beats Beats, now time.Time) {
	each := func(ids []string, note func(*contact)) {
		for _, id := range ids {
			if known := t.machines[id]; known != nil {
				note(known)
			}
		}
	}

	each(beats.Alive, func(c *contact) {
		c.heard = now
		if now.Sub(c.left) > goodbyeLag {
			c.left = time.Time{}
		}
	})
	each(beats.Vouched, func(c *contact) { c.vouched = now })
	each(beats.Suspects, func(c *contact) { c.vouched = time.Time{} })
	each(beats.Leaving, func(c *contact) { c.left = now })
}

// Present reports whether some agent may be speaking for the machine right now.
func (t *Tracker) Present(id string, now time.Time) bool {
	known := t.machines[id]
	switch {
	case known == nil:
		return true
	case !known.left.IsZero():
		return false
	case known.heard.IsZero():
		return now.Sub(known.since) < Timeout
	}
	return now.Sub(known.heard) < missing || now.Sub(known.since) < missing
}

// Judge returns the verdicts that differ from the machines' standing. It gives them
// again until they are stored.
func (t *Tracker) Judge(machines iter.Seq[Standing], now time.Time) []fsm.Verdict {
	stalled := now.Sub(t.judged) > maxStall
	t.judged = now

	var verdicts []fsm.Verdict
	losses := lossCount{excused: map[string]bool{}}
	seen := make(map[string]*contact, len(t.machines))

	for machine := range machines {
		known := t.machines[machine.ID]
		if known == nil {
			known = &contact{since: now}
		} else if stalled {
			known.since = now
		}
		seen[machine.ID] = known
		known.follow(machine, now)
		losses.count(machine, known.silence(now), now)

		down := !machine.DownSince.IsZero()
		if (down || machine.Leaving) && now.Sub(known.heard) < missing && known.left.IsZero() {
			verdicts = append(verdicts, fsm.Verdict{Machine: machine.ID})
		} else if machine.Held || (!down && known.overdue(now)) {
			verdicts = append(verdicts, fsm.Verdict{Machine: machine.ID, Down: true, Held: machine.Held})
		}
	}

	t.machines = seen
	return t.applyHold(verdicts, &losses, now)
}

// follow takes up a goodbye that an earlier leader heard. Like every other wait, its own begins anew.
func (c *contact) follow(machine Standing, now time.Time) {
	if machine.Leaving && !c.leaving && c.left.IsZero() {
		c.left = now
	}
	c.leaving, c.rebooting = machine.Leaving, machine.Rebooting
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
	case !c.left.IsZero() && c.rebooting:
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
