package delegation

import (
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/structs"
)

// Watchdog times the leases of a shard's schedulers, from when it first sees each renewal. So a new
// leader's waits a whole lease, and no two clocks are compared. The zero value is ready.
type Watchdog struct {
	due map[renewal]time.Time
}

type renewal struct {
	scheduler    structs.SchedulerID
	fence, count uint64
}

// Next returns the end of a registration whose lease has run out, or else when one may, or the zero time.
func (w *Watchdog) Next(state *shard.State, now time.Time) (lapse *shard.EndScheduler, wake time.Time) {
	before := w.due
	w.due = map[renewal]time.Time{}

	for member := range state.Entitlements() {
		for _, record := range member.Schedulers {
			if !record.Active {
				continue
			}

			seen := renewal{structs.SchedulerID{Entitlement: member.Name, Name: record.Name}, record.Fence, record.Renewals}
			due, known := before[seen]
			if !known {
				due = now.Add(record.Lease.Std())
			}

			if w.due[seen] = due; now.Before(due) {
				wake = pace.Earlier(wake, due)
			} else {
				lapse = &shard.EndScheduler{Scheduler: seen.scheduler, Fence: seen.fence, Lapsed: true, Renewals: seen.count}
			}
		}
	}
	return lapse, wake
}
