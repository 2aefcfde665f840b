package liveness

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
)

// Roll keeps a Tracker told of its group's machines, at a cost that follows change.
type Roll struct {
	Subject

	// unsettled are the machines of which root may say something new, with no change in the group.
	unsettled map[string]fsm.Change
}

// Call reads what has changed, and returns the function that tells a Tracker of it.
func (r *Roll) Call(changes fsm.Changes, pool *root.State) (tell func(t *Tracker, now time.Time)) {
	again := slices.SortedFunc(maps.Values(r.unsettled), func(a, b fsm.Change) int { return cmp.Compare(a.Name, b.Name) })
	r.unsettled = map[string]fsm.Change{}

	var seen []Standing
	var gone []string
	see := func(machine Standing, change fsm.Change) {
		if seen = append(seen, WithRoot(machine, pool)); machine.Restarting || pool.Machines.Get(machine.ID) == nil {
			r.unsettled[machine.ID] = change
		}
	}

	if changes.Everything || slices.ContainsFunc(changes.List, func(change fsm.Change) bool { return change.Topic == shard.TopicTransit }) {
		for machine := range r.Machines {
			see(machine, fsm.Change{Name: machine.ID})
		}
		return func(t *Tracker, now time.Time) { t.SeeOnly(slices.Values(seen), now) }
	}

	for _, change := range slices.Concat(again, changes.List) {
		if machine, held := r.Find(change); held {
			see(machine, change)
		} else {
			gone = append(gone, change.Name)
		}
	}
	return func(t *Tracker, now time.Time) {
		for _, id := range gone {
			t.Forget(id)
		}
		for _, machine := range seen {
			t.See(machine, now)
		}
	}
}
