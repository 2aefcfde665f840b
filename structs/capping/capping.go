// Package capping decides which work is slowed, and by how much, so that no power domain draws more than its limit. It is
// a pure core. Root's leader runs it on all domains, and an agent that has lost its servers on its own share. It knows nothing
// of tasks, sensors or how a cap is enforced.
package capping

import (
	"slices"
	"time"

	"github.com/twine/twine/structs"
)

// Capping begins at triggerPercent of a limit and aims at targetPercent. It ends once demand has been under releasePercent for Hold.
const (
	triggerPercent = 98
	targetPercent  = 95
	releasePercent = 90
	Hold           = 5 * time.Second

	// Work that is held back is taken to want growthPercent of what it draws, and a watt more.
	growthPercent = 125
)

// Target returns what capping lets a domain draw.
func Target(limit structs.Watts) structs.Watts { return limit.Part(targetPercent, 100) }

// Calm returns the demand under which a domain's caps end.
func Calm(limit structs.Watts) structs.Watts { return limit.Part(releasePercent, 100) }

// Class is the tasks of one priority on one machine.
type Class struct {
	Priority int `codec:"priority" json:"priority"`
	// Watts is the part of the machine's draw that would go if they were stopped, as far as a cap can bring that about.
	Watts structs.Watts `codec:"watts" json:"watts"`
	// Throttled says that they would draw more if they had no cap.
	Throttled bool `codec:"throttled,omitempty" json:"throttled,omitempty"`
}

// Reading is what a machine draws, its Classes included.
type Reading struct {
	Watts   structs.Watts `codec:"watts"`
	Classes []Class       `codec:"classes,omitempty"`
}

// Cap bounds the Watts of a Class. At zero its tasks get the least that lets them live.
type Cap struct {
	Priority int           `codec:"priority" json:"priority"`
	Watts    structs.Watts `codec:"watts" json:"watts"`
}

// Domain is machines that share a limit.
type Domain struct {
	Path  string
	Limit structs.Watts
	// Unmetered is what it draws beyond its machines' readings. It may be below zero.
	Unmetered structs.Watts
	// Machines are places in the readings.
	Machines []int
}

// Verdict is how a domain stands.
type Verdict struct {
	Drawn structs.Watts
	// CappedSince is set while it has caps, and OverSince while it draws more than its limit.
	CappedSince, OverSince time.Time
	// ShortSince is set while those caps hold work back, and Priority is then the highest that they reach.
	ShortSince time.Time
	Priority   int
}

// Controller remembers which domains are being capped. The zero value is ready, and takes over any caps that it finds.
type Controller struct {
	domains map[string]*memory
}

type memory struct {
	Verdict

	calmSince time.Time
}

// claim is a class as the domains so far have left it.
type claim struct {
	Class

	demand, bound structs.Watts
	capped        bool
}

// Step returns the caps of each machine, and a verdict on each domain. A domain must come before any that contains it.
func (c *Controller) Step(now time.Time, domains []Domain, readings []Reading) (caps [][]Cap, verdicts []Verdict) {
	claims, known := claimsOf(readings), c.domains
	c.domains = make(map[string]*memory, len(domains))
	for _, domain := range domains {
		books := gather(domain, readings, claims)
		m := known[domain.Path]
		if m == nil {
			m = &memory{Verdict: Verdict{CappedSince: since(time.Time{}, books.throttled, now)}}
		}

		m.judge(now, domain.Limit, &books)
		c.domains[domain.Path], verdicts = m, append(verdicts, m.Verdict)
	}

	caps = make([][]Cap, len(readings))
	for i := range claims {
		for _, each := range claims[i] {
			if each.capped {
				caps[i] = append(caps[i], Cap{Priority: each.Priority, Watts: each.bound})
			}
		}
	}
	return caps, verdicts
}

// claimsOf returns each machine's claims. They share one array, since a step may cover a whole fleet.
func claimsOf(readings []Reading) [][]claim {
	count := 0
	for _, reading := range readings {
		count += len(reading.Classes)
	}

	claims, all := make([][]claim, len(readings)), make([]claim, 0, count)
	for i, reading := range readings {
		for _, class := range reading.Classes {
			all = append(all, claimOf(class))
		}
		claims[i] = all[len(all)-len(reading.Classes):]
	}
	return claims
}

func claimOf(class Class) claim {
	if class.Throttled {
		return claim{Class: class, demand: class.Watts.Part(growthPercent, 100) + structs.Watt}
	}
	return claim{Class: class, demand: class.Watts}
}

// books is one domain's draw. Fixed is what no cap can take away.
type books struct {
	drawn, fixed, demand structs.Watts
	throttled            bool

	machines []int
	claims   [][]claim
}

func gather(domain Domain, readings []Reading, claims [][]claim) books {
	b := books{drawn: domain.Unmetered, fixed: domain.Unmetered, machines: domain.Machines, claims: claims}
	for _, machine := range domain.Machines {
		b.drawn, b.fixed = b.drawn+readings[machine].Watts, b.fixed+readings[machine].Watts
		for i := range claims[machine] {
			each := &claims[machine][i]
			b.fixed, b.demand, b.throttled = b.fixed-each.Watts, b.demand+each.demand, b.throttled || each.Throttled
		}
	}
	return b
}

func (m *memory) judge(now time.Time, limit structs.Watts, b *books) {
	wanted := b.fixed + b.demand
	m.Drawn, m.OverSince = b.drawn, since(m.OverSince, b.drawn > limit, now)
	m.calmSince = since(m.calmSince, wanted < Calm(limit), now)

	calm := !m.calmSince.IsZero() && now.Sub(m.calmSince) >= Hold
	m.CappedSince = since(m.CappedSince, wanted > limit.Part(triggerPercent, 100) || (!m.CappedSince.IsZero() && !calm), now)

	budget := Target(limit) - b.fixed
	m.ShortSince = since(m.ShortSince, !m.CappedSince.IsZero() && b.demand > budget, now)
	if m.Priority = 0; !m.CappedSince.IsZero() {
		m.Priority = b.share(budget)
	}
}

// since returns when a condition began to hold, or the zero time if it does not.
func since(began time.Time, holds bool, now time.Time) time.Time {
	switch {
	case !holds:
		return time.Time{}
	case began.IsZero():
		return now
	}
	return began
}

// share serves the priorities from the highest, and returns the first that it caps. The lowest is always
// capped, at all that is left, so that it cannot take the domain over its limit between two steps.
func (b *books) share(budget structs.Watts) (highest int) {
	capping := false
	for i, t := range slices.Backward(b.tiers()) {
		if t.demand > budget || i == 0 {
			divide(t.claims, max(0, budget), t.demand)
			if !capping {
				highest, capping = t.priority, true
			}
		}
		budget -= t.demand
	}
	return highest
}

// tier is a domain's claims of one priority.
type tier struct {
	priority int
	demand   structs.Watts
	claims   []*claim
}

// tiers returns them from the lowest priority.
func (b *books) tiers() (tiers []tier) {
	for _, machine := range b.machines {
		for i := range b.claims[machine] {
			each, at := &b.claims[machine][i], 0
			for at < len(tiers) && tiers[at].priority < each.Priority {
				at++
			}
			if at == len(tiers) || tiers[at].priority != each.Priority {
				tiers = slices.Insert(tiers, at, tier{priority: each.Priority})
			}
			tiers[at].demand, tiers[at].claims = tiers[at].demand+each.demand, append(tiers[at].claims, each)
		}
	}
	return tiers
}

// divide cuts all claims by the same proportion, or gives each an equal part of what is over.
func divide(claims []*claim, budget, demand structs.Watts) {
	for _, each := range claims {
		bound := each.demand + (budget-demand)/structs.Watts(len(claims))
		if demand > budget {
			bound = budget.Part(int64(each.demand), int64(demand))
		}
		if !each.capped || bound < each.bound {
			each.bound, each.capped, each.demand = bound, true, min(each.demand, bound)
		}
	}
}
