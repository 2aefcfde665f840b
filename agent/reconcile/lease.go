package reconcile

import (
	"time"

	"github.com/twine/twine/api/peer"
)

const (
	// A lease is renewed when one of so many parts has passed. No run starts in the last one.
	leaseParts = 5
	// leaseRetry is the wait for a grant.
	leaseRetry = time.Second
)

// Leased is a grant of leases that were asked for so long ago, by the boot clock.
type Leased struct {
	Grant *peer.LeaseGrant
	Age   time.Duration
}

// Extension lets a run go on until a time on the boot clock.
type Extension struct {
	Key   Key
	Until time.Duration
}

// lease is a placement's. It is not stored: the supervisor enforces it, and a new agent asks anew.
type lease struct {
	// until is its end on the boot clock, and ends about the same on the reconciler's.
	until time.Duration
	ends  time.Time
	// told is the end that the supervisor has been given.
	told time.Duration
}

func (e Leased) apply(r *Reconciler, now time.Time) {
	for _, granted := range e.Grant.Placements {
		p := r.placementOf(placementKey(granted.Task, granted.Placement))
		if p == nil {
			continue
		}
		if length := p.spec.Lease.Std(); length > 0 && e.Grant.AskedAt+length > p.lease.until {
			p.lease.until, p.lease.ends = e.Grant.AskedAt+length, now.Add(length-e.Age)
		}
	}
}

// unleased reports whether the placement needs a lease, and has none or hardly any.
func (p *placement) unleased(now time.Time) bool {
	return p.spec.Lease > 0 && p.lease.ends.Sub(now) < p.spec.Lease.Std()/leaseParts
}

// keepLeases asks for the leases that are due, and passes those that have come on to the supervisor.
func (r *Reconciler) keepLeases(now time.Time) {
	wanted := false
	for _, p := range r.placements {
		length := p.spec.Lease.Std()
		if length == 0 {
			continue
		}

		if r.streamOpen && r.due(p.lease.ends.Add(length/leaseParts-length), now) {
			wanted = true
		}
		if p.current != nil && p.current.seen && p.current.live() && p.lease.until > p.lease.told {
			p.lease.told = p.lease.until
			r.effects.Extend = append(r.effects.Extend, Extension{Key: p.Key, Until: p.lease.until})
		}
	}

	if wanted && r.sendDue(&r.leasesAskedAt, leaseRetry, now) {
		r.effects.AskForLeases = true
	}
}
