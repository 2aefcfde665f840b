package reconcile

import (
	"time"

	"github.com/twine/twine/api/peer"
)

// Held says that the servers have been restored from a snapshot, and send no set until they are resumed.
type Held struct{}

func (Held) apply(r *Reconciler, _ time.Time) {
	r.owned.heard, r.fleet.heard = true, true
	for _, p := range r.placements {
		p.outbox.repeat = true
	}
}

// Inventory returns all that the machine has, or false while the supervisor has yet to tell.
func (r *Reconciler) Inventory() (peer.Inventory, bool) {
	inventory := peer.Inventory{ProfileHash: r.profile.settings().Hash()}
	if wanted := r.profile.wanted; wanted != nil {
		inventory.ProfileSerial = wanted.Target.Serial
	}
	if owned := r.owned.desired; owned != nil {
		inventory.Stamp, inventory.Generation, inventory.Volumes = owned.Stamp, owned.Stamp.Generation, owned.Volumes
	}
	if fleet := r.fleet.desired; fleet != nil {
		inventory.Generation = max(inventory.Generation, fleet.Stamp.Generation)
	}

	for _, p := range r.placements {
		task := peer.InventoryTask{Assignment: p.assignment, Fleet: p.Fleet, Report: p.outbox.report}
		if task.Assignment.APIKey = nil; p.current != nil && p.current.live() {
			task.PID = p.current.PID
		}
		inventory.Tasks = append(inventory.Tasks, task)
	}

	// With its set lost, a run is all that is left of a placement.
	for _, known := range r.runs {
		if known.live() && r.set(known.Holding.Fleet).desired == nil {
			assignment := peer.Assignment{Task: known.Key.Task, Placement: known.Key.Run.Placement}
			inventory.Tasks = append(inventory.Tasks, peer.InventoryTask{Assignment: assignment, Fleet: known.Holding.Fleet, PID: known.PID})
		}
	}
	return inventory, r.listed
}
