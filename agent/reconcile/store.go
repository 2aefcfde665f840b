package reconcile

import (
	"cmp"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// storeRetry is the wait before a disk that has failed is tried again.
const storeRetry = time.Second

// Stored is what outlives an agent. It is a stored format, so it only grows.
type Stored struct {
	Desired *peer.Desired `codec:"desired"`
	// BootID is the boot in which the servers last confirmed the set.
	BootID  string   `codec:"boot_id"`
	Records []Record `codec:"records,omitempty"`

	// Fleet and FleetBootID are the same for the set of the fleet jobs. Either set may be nil.
	Fleet       *peer.Desired `codec:"fleet,omitempty"`
	FleetBootID string        `codec:"fleet_boot_id,omitempty"`

	// Profile is the newest target, which Desired may no longer have.
	Profile *Switch `codec:"profile,omitempty"`
}

// Record is how far a placement has come.
type Record struct {
	// Key names the current attempt.
	Key Key `codec:"key"`
	// Fleet says which set the placement is in.
	Fleet bool `codec:"fleet,omitempty"`
	// Launched is stored before the attempt is started, in the boot BootID.
	Launched bool   `codec:"launched,omitempty"`
	BootID   string `codec:"boot_id,omitempty"`
	Ended    bool   `codec:"ended,omitempty"`

	// Exit is the end of the newest attempt that has ended.
	Exit     *structs.Exit `codec:"exit,omitempty"`
	Failures int           `codec:"failures,omitempty"`
	RetryAt  time.Time     `codec:"retry_at,omitempty"`
	Pause    Pause         `codec:"pause,omitempty"`
}

// disk is how the stored state stands to the present one.
type disk struct {
	dirty   bool
	storing bool
	// problem is why the last store failed, at failedAt.
	problem  string
	failedAt time.Time
}

func (r *Reconciler) restore(stored *Stored) {
	if either := cmp.Or(stored.Desired, stored.Fleet); either == nil || either.Machine != r.config.Machine {
		return
	}
	for _, record := range stored.Records {
		r.placements = append(r.placements, &placement{Record: record, durable: record.Launched})
	}

	r.profile.want(stored.Profile)
	r.owned.bootID, r.fleet.bootID = stored.BootID, stored.FleetBootID
	for _, desired := range []*peer.Desired{stored.Desired, stored.Fleet} {
		if desired != nil {
			r.assign(desired, time.Time{})
		}
	}
}

// toStore returns the state if it is to be stored now. A failing disk is only
// tried now and then, and stops go on without it.
func (r *Reconciler) toStore(now time.Time) *Stored {
	if !r.disk.dirty || r.disk.problem != "" && !r.due(r.disk.failedAt.Add(storeRetry), now) {
		return nil
	}
	r.disk.dirty, r.disk.storing = false, true

	stored := &Stored{Desired: r.owned.desired, BootID: r.owned.bootID, Fleet: r.fleet.desired, FleetBootID: r.fleet.bootID}
	stored.Profile = r.profile.wanted
	for _, p := range r.placements {
		stored.Records = append(stored.Records, p.Record)
	}
	return stored
}

func (e StoreDone) apply(r *Reconciler, now time.Time) {
	r.disk.storing, r.disk.problem = false, e.Problem
	if e.Problem != "" {
		r.disk.dirty, r.disk.failedAt = true, now
		return
	}

	// No attempt begins while a store is under way, so all of these were in it.
	for _, p := range r.placements {
		p.durable = p.Launched
	}
}
