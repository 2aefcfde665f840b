package simtest

import (
	"slices"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

var (
	markWindowStops  = newMark("a task is stopped before a window")
	markWindowForces = newMark("a task is stopped at the start of a window")
	markStayed       = newMark("a task stays on a machine that is declared down, and serves again")
	markCameBack     = newMark("a task that stopped for a window starts again in its place")
	markOverrun      = newMark("a task is replaced because its machine is not back after a window")
	markCheckLimited = newMark("a machine that fails a check stays in service")
)

// windows is the simulator's own record of maintenance.
type windows struct {
	invariant

	// given are all the answers to notices.
	given map[choice]bool
	// waiting has the tasks that keep their place on a machine which went down in a window, with that window's id.
	waiting map[stay]string
}

// watchWindows checks that a window stops only the tasks that do not stay, that one which keeps its place is
// not replaced before the window is over and gets that place back, and that health checks leave most of the fleet alone.
func watchWindows(v invariant) {
	b := &windows{invariant: v, given: map[choice]bool{}, waiting: map[stay]string{}}
	v.on.chosen.add(func(given choice) { b.given[given] = true })
	v.on.committed.add(func(*entry) { b.checkSidelined() })

	v.on.changed.add(func(c *change) {
		for _, held := range c.stopping {
			if held.in(c.after).Operation.Cause == structs.CauseMaintenance {
				b.checkStop(held, c.entry.Time)
			}
		}
		for _, held := range c.ended {
			b.checkEnd(held)
		}
		for held := range holders(c.after) {
			b.follow(c, held)
		}
	})

	v.on.planned.add(func(p planning) {
		for _, plan := range p.plan.Jobs {
			e, job := p.state.Job(plan.Job)
			for _, target := range plan.Drop {
				if isParked(job.Task(target.Index)) {
					b.checkUnparking(holderOf(e, job, target.Index), plan)
				}
			}
		}
	})
}

func (b *windows) checkStop(held holder, now time.Time) {
	window := windowOf(held.machine())
	switch {
	case window == nil || window.State == structs.WindowReturning:
		b.fail("%s is stopped for maintenance, and its machine has %+v", held.stay, held.machine().Outages)
	case actionOf(held, window) == structs.ActionStay && (window.Loses == structs.LosesNetwork || now.Before(window.Start)):
		b.fail("%s is to stay, and is stopped for %+v", held.stay, *window)
	case now.Before(window.Start):
		b.mark(markWindowStops)
	default:
		b.mark(markWindowForces)
	}
}

func (b *windows) checkEnd(held holder) {
	id, waits := b.waiting[held.stay]
	if !waits || !b.ledger.stays[held.stay].givenUp || typeOf(held.job) == structs.JobSystem || !isWanted(held) {
		return
	}

	if window := windowOf(held.machine()); window != nil && window.ID == id && !isBeingRemoved(held.machine().Unavailable) {
		b.fail("%s was to keep its place through %+v, and is given up", held.stay, *window)
	}
	b.mark(markOverrun)
}

// follow checks a task's stored choices, and notes whether it waits for its machine.
func (b *windows) follow(c *change, held holder) {
	for _, stored := range held.record.Placement.Maintenance.Choices {
		if !b.given[choice{newestOf(held.job).ID(), structs.ControlChoice{ID: stored.Window, Task: held.task.Index, Action: stored.Action}}] {
			b.fail("%s has the choice %+v, which its controller never made", held.stay, stored)
		}
	}

	machine, before := held.machine(), c.before.Machine(held.record.Placement.Machine)
	_, waits := b.waiting[held.stay]
	switch window := windowOf(machine); {
	case !isDown(machine):
		if waits && !held.record.Placement.Unconfirmed {
			b.markIf(isHealthy(held.record) && typeOf(held.job) == structs.JobService, markStayed)
		}
		if waits && (!held.record.Placement.Unconfirmed || window == nil) {
			delete(b.waiting, held.stay)
		}
	case before == nil || isDown(before):
	case isExcused(machine, c.entry.Time) && keepsPlace(held, window):
		b.waiting[held.stay] = window.ID
	default:
		delete(b.waiting, held.stay)
	}
}

func (b *windows) checkUnparking(held holder, plan shard.JobPlan) {
	machine, newest := held.machine(), newestOf(held.job)
	others := slices.DeleteFunc(slices.Clone(machine.Unavailable), isForWindow)
	if !isWanted(held) || held.record.Placement.Adrift || isDeparting(machine) || len(others) > 0 {
		return
	}

	window, away := windowOf(machine), isDown(machine) || machine.Restarting
	again := func(placing shard.Placing) bool {
		return placing.Index == held.task.Index && placing.Machine == machine.ID
	}
	switch {
	case window != nil && (window.State != structs.WindowReturning || away):
		b.fail("%s has stopped for %+v, and loses its place", held.stay, *window)
	case slices.ContainsFunc(plan.Place, again):
		b.mark(markCameBack)
	case !away && len(held.job.Versions) == 1 && meets(machine, newest):
		b.fail("%s has stopped for a window, and does not start again on %s", held.stay, machine.Name)
	}
}

func (b *windows) checkSidelined() {
	fleet, faulty, out := 0, 0, 0
	for record := range b.ledger.pool.Machines.All() {
		fleet, faulty = fleet+1, faulty+min(1, len(record.Faults))
		if slices.ContainsFunc(record.Unavailable, func(one structs.Unavailability) bool { return one.Source == structs.SourceHealth }) {
			out++
		}
	}

	// No simulated fleet is large enough for a fifth of it to be two machines.
	if want := min(faulty, 1, max(0, fleet-1)); out != want {
		b.fail("%d of %d machines fail a check, and %d are out of service", faulty, fleet, out)
	}
	b.markIf(out < faulty, markCheckLimited)
}

// windowComplaint says what is left of maintenance in a cluster that is at rest, or is empty.
func (w *world) windowComplaint() string {
	for record := range w.ledger.pool.Machines.All() {
		if slices.ContainsFunc(record.Unavailable, isForWindow) || len(record.Outages) > 0 {
			return record.Name + " has not returned from maintenance"
		}
	}
	for e := range w.ledger.state.Entitlements() {
		for held := range holders(e) {
			if isParked(held.record) || held.record.Placement.Maintenance.Kept {
				return held.String() + " still waits for a window"
			}
		}
	}
	return ""
}

// windowOf returns the window that is in force on a machine, or nil.
func windowOf(machine *shard.Machine) (window *structs.Outage) {
	for i := range machine.Outages {
		if machine.Outages[i].State != structs.WindowScheduled {
			window = &machine.Outages[i]
		}
	}
	return window
}

func isExcused(machine *shard.Machine, now time.Time) bool {
	window := windowOf(machine)
	return window != nil && (window.State != structs.WindowPreparing || !now.Before(window.Start))
}

// actionOf returns what a task's controller has chosen as far as that can be followed, or else the default.
func actionOf(held holder, window *structs.Outage) structs.MaintenanceAction {
	action, control := structs.ActionMove, newestOf(held.job).TaskControl
	if typeOf(held.job) == structs.JobSystem {
		action = structs.ActionStay
	}
	for _, stored := range held.record.Placement.Maintenance.Choices {
		if stored.Window == window.ID && control != nil && control.URL != "" {
			action = stored.Action
		}
	}

	if typeOf(held.job) == structs.JobBatch && (action != structs.ActionStay || window.Loses == structs.LosesPower) {
		return structs.ActionMove
	}
	return action
}

func keepsPlace(held holder, window *structs.Outage) bool {
	if toldToStop(held.record) {
		return held.record.Operation.KeepsPlace
	}
	return actionOf(held, window) != structs.ActionMove
}

func isForWindow(one structs.Unavailability) bool { return one.Source == structs.SourceMaintenance }

func isParked(task *shard.Task) bool { return task.Placement.Maintenance.Parked }

func isWanted(held holder) bool {
	return !held.job.Stopped && (held.task.Index < held.job.Count || typeOf(held.job) == structs.JobSystem)
}

// isAbandoned reports whether a task that is placed may be replaced, because its machine is lost.
func isAbandoned(held holder) bool {
	return isLost(held.machine()) && !held.record.Placement.Maintenance.Kept && !isParked(held.record)
}

// isEvacuated reports whether a task's stop for the cause makes it leave a machine that goes out of service.
func isEvacuated(held holder, cause structs.Cause) bool {
	if window := windowOf(held.machine()); cause == structs.CauseMaintenance && window != nil {
		return typeOf(held.job) != structs.JobSystem && !keepsPlace(held, window)
	}
	return cause == structs.CauseDrain
}
