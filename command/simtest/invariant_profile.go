package simtest

import (
	"fmt"
	"slices"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

var (
	markRunsProfile    = newMark("a task starts under a profile")
	markStopsForSwitch = newMark("a healthy task stops so that its machine can take a profile")
	markProfileHalted  = newMark("a failed switch halts a profile's rollout")
)

// watchProfiles checks that a machine is granted with its owner's profile, that a task starts only under the settings of the
// grant in which it was placed, and that settings never change under a process.
func watchProfiles(v invariant) {
	v.on.committed.add(func(committed *entry) {
		if before, ofRoot := committed.before.(*root.State); ofRoot {
			v.checkShapes(before, v.ledger.pool)
		}
	})

	placedUnder := map[stay]string{}
	v.on.changed.add(func(c *change) {
		for _, held := range c.begun {
			placedUnder[held.stay] = held.machine().Shape.Settings.Hash()
		}
		for _, held := range c.stopping {
			v.markIf(held.in(c.after).Operation.Cause == structs.CauseProfile && isHealthy(held.record), markStopsForSwitch)
		}
	})

	v.on.started.add(func(started *run) {
		if m, wanted := started.machine, placedUnder[stayOf(started.Key)]; m.settings.actual != wanted {
			v.fail("%v starts on %s under the settings %q, and was placed for %q", started.Key, m.name, m.settings.actual, wanted)
		} else {
			v.markIf(wanted != ownSettings, markRunsProfile)
		}
	})
	v.on.reshaped.add(func(m *machine) {
		for r := range m.processes() {
			v.fail("the settings of %s change while it runs %v", m.name, r.Key)
		}
	})
}

func (v invariant) checkShapes(before, after *root.State) {
	for now := range after.Machines.All() {
		old, shape := before.Machines.Get(now.ID), now.Host().Shape
		switch {
		case old == nil || now.Owner == "":
		case old.Epoch == now.Epoch && old.Host().Serial != now.Host().Serial && !old.Anchored:
			v.fail("%s is told to switch within a grant", now.Name)
		case old.Epoch == now.Epoch:
		case shape.Profile != after.Entitlement(now.Owner).Spec.Profile || !canTake(now, shape.Profile):
			v.fail("%s is granted to %s with the profile %q", now.Name, now.Owner, shape.Profile)
		case shape.Profile == "":
		case after.Profile(shape.Profile).Rollout.State == structs.RolloutHalted:
			v.mark(markProfileHalted)
		case shape.Hash != after.Profile(shape.Profile).Newest().Hash:
			v.fail("%s is granted with version %d of %s, which is not the newest", now.Name, shape.Version, shape.Profile)
		}
	}
}

// canTake holds once all failures have been forgiven. A simulated machine can change every setting, or none.
func canTake(record *broker.Machine, profile string) bool {
	return profile == "" || len(record.Facts.Host.Can) > 0
}

// isReshaping reports whether a machine is emptied only for a profile, and comes back.
func isReshaping(machine *shard.Machine) bool {
	return len(machine.Unavailable) == 1 && machine.Unavailable[0].Source == structs.SourceProfile && machine.Unavailable[0].Returns
}

// canBeEmptied reports whether every job could do without all its tasks on a machine.
func canBeEmptied(e *shard.Entitlement, machine *shard.Machine) bool {
	there := map[*shard.Job]int{}
	for held := range tenants(e) {
		if held.record.Placement.Machine != machine.ID || !isHealthy(held.record) || typeOf(held.job) == structs.JobSystem {
			continue
		}

		spec := newestOf(held.job)
		unbounded := spec.TaskControl.Remote() && spec.Disruption.MaxUnavailable == structs.Budget{}
		there[held.job]++
		if spec.Type == structs.JobBatch || (!unbounded && countTasks(held.job, isHealthy)-there[held.job] < fewestAllowed(held.job)) {
			return false
		}
	}
	return true
}

// profileComplaint is also the operator, who has all that failed during the storm tried again.
func (w *world) profileComplaint() string {
	pool := w.ledger.pool
	for record := range pool.Profiles() {
		if len(record.Failures) > 0 || !record.Rolls() {
			w.tellRoot(&root.ApplyProfiles{Profiles: []structs.Profile{record.Spec(record.Newest())}})
			return "profile " + record.Name + " fails again and again"
		}
	}

	draining := slices.ContainsFunc(slices.Collect(pool.Machines.All()), (*broker.Machine).Rolling)
	for record := range pool.Machines.All() {
		m, host := w.machine(record.ID), record.Host()
		switch {
		case m.scrapped:
		case host.Unsound:
			w.tellRoot(&root.UndrainMachines{Selector: structs.MachineSelector{Names: []string{record.Name}}})
			return record.Name + " stays unsound"
		case host.State == structs.HostFailed:
		case host.State != structs.HostDone || m.settings.actual != host.Shape.Settings.Hash():
			return fmt.Sprintf("%s has the settings %q, and root has %+v", record.Name, m.settings.actual, *host)
		case record.Owner == "" || len(record.Unavailable) > 0 || draining || w.anyStuck():
		case !host.Shape.Like(pool.Profile(pool.Entitlement(record.Owner).Spec.Profile).Shape()):
			return fmt.Sprintf("%s stays with %s, and has %+v", record.Name, record.Owner, host.Shape)
		}
	}
	return ""
}

// anyStuck reports whether a dead machine has failed to return to its own settings, which keeps all others from trying.
func (w *world) anyStuck() bool {
	machines := slices.Collect(w.ledger.pool.Machines.All())
	return slices.ContainsFunc(machines, func(record *broker.Machine) bool { return record.Host().Unsound })
}
