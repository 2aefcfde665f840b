package simtest

import (
	"fmt"
	"slices"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

var (
	markDrainMoves     = newMark("a drain stops a task whose replacement has room")
	markDrainForces    = newMark("a drain stops a task at its deadline")
	markDrainWaits     = newMark("at rest, a drain with no deadline waits")
	markMachineRemoved = newMark("a machine is removed once its owner has released it")
)

// watchDrains checks that a machine which is out of service gets no owner and no new task, that a drain stops a
// task early only if it is of a service and has somewhere to go, and that only a machine which is down or drained is removed.
func watchDrains(v invariant) {
	v.on.committed.add(func(committed *entry) {
		if before, ofRoot := committed.before.(*root.State); ofRoot {
			v.checkClosed(before, v.ledger.pool)
		}
	})

	v.on.changed.add(func(c *change) {
		for _, held := range c.begun {
			if len(held.machine().Unavailable) > 0 && typeOf(held.job) != structs.JobSystem && !comesHome(c.before, held.job, held.task.Index) {
				v.fail("%s is placed on %s, which is cordoned", held.stay, held.machine().Name)
			}
		}
		for _, held := range c.stopping {
			if held.in(c.after).Operation.Cause == structs.CauseRelease && drains(held.machine().Unavailable) && !isIdle(c.before, held.machine()) {
				v.fail("%s is stopped before the other tasks of its machine have exited", held.stay)
			}
		}
	})

	v.on.planned.add(func(p planning) {
		for _, plan := range p.plan.Jobs {
			e, job := p.state.Job(plan.Job)
			for _, target := range plan.Start {
				if cause := plannedOperation(job, plan, target).Cause; isEvacuated(holderOf(e, job, target.Index), cause) {
					v.checkDrainStop(p, holderOf(e, job, target.Index), cause)
				}
			}
		}
	})
}

func (v invariant) checkClosed(before, after *root.State) {
	for old := range before.Machines.All() {
		switch now := after.Machines.Get(old.ID); {
		case now != nil:
			returns := now.Owner == old.Owner && len(old.Unavailable.Without(structs.SourceProfile)) == 0 && now.Recall == nil
			if len(old.Unavailable) > 0 && !returns && now.Owner != "" && (now.Epoch != old.Epoch || now.Recall != nil) {
				v.fail("%s is cordoned, and is granted or recalled", old.Name)
			}
		case old.Owner != "" && !isBeingRemoved(old.Unavailable), old.DownSince.IsZero() && !drains(old.Unavailable):
			v.fail("%s is removed, and was %+v", old.Name, *old)
		default:
			v.markIf(old.Owner != "", markMachineRemoved)
		}
	}
}

func (v invariant) checkDrainStop(p planning, held holder, cause structs.Cause) {
	// The job's own tasks may be on their way out, and a free machine's cordon may not have been noticed yet.
	room := newProspect(p.pool, held.member, held.job, nil).without(func(other holder) bool { return other.job == held.job })
	machines := slices.Collect(held.member.Machines())
	for record := range p.pool.Machines.Free() {
		machines = append(machines, vacant(record))
	}
	fits := func(machine *shard.Machine) bool {
		return room.hasRoom(machine, newestOf(held.job)) || room.hasRoom(machine, &held.job.Version(held.record.Version).Spec)
	}

	switch anchored := len(held.record.Placement.Volumes) > 0 && comesHome(held.member, held.job, held.task.Index); {
	case anchored && cause == structs.CauseDrain && len(newestOf(held.job).Volumes) > 0:
		v.fail("%s is drained away from its volume", held.stay)
	case anchored && cause != structs.CauseDrain: // It stops in place.
	case pastDeadline(held.machine(), p.now):
		v.mark(markDrainForces)
	case held.record.Placement.Run.StartedAt.IsZero() && held.machine().LeavesForProfile():
	case typeOf(held.job) == structs.JobBatch:
		v.fail("%s is batch work, and is stopped before the deadline of its drain", held.stay)
	case !slices.ContainsFunc(machines, fits):
		v.fail("%s is stopped before the deadline of its drain, and no machine has room for it", held.stay)
	default:
		v.mark(markDrainMoves)
	}
}

// drainComplaint checks a task that still runs on a draining machine when the cluster is at rest.
func (s *settling) drainComplaint(task *shard.Task) string {
	switch {
	case slices.ContainsFunc(s.e.Machine(task.Placement.Machine).Unavailable, hasDeadline):
		return "waits for the deadline of its drain"
	case task.Operation == nil:
		return "is on a draining machine, and has no operation"
	case isHealthy(task) && countTasks(s.job, isHealthy) <= fewestAllowed(s.job):
	case isReshaping(s.e.Machine(task.Placement.Machine)) && canBeEmptied(s.e, s.e.Machine(task.Placement.Machine)):
		return "could wait for its machine to take a profile"
	case s.prospect(task).hasPlace(s.nextSpec(task)):
		return "is on a draining machine, although another has room"
	}
	return s.hinder(markDrainWaits)
}

func removedComplaint(m *machine) string {
	for r := range m.processes() {
		return fmt.Sprintf("was removed, and keeps the run %v", r.Key)
	}
	return ""
}

func drains(all structs.Unavailabilities) bool {
	return slices.ContainsFunc(all, func(one structs.Unavailability) bool { return one.Drain })
}

func isBeingRemoved(all structs.Unavailabilities) bool {
	return slices.ContainsFunc(all, func(one structs.Unavailability) bool { return one.Source == structs.SourceRemoval })
}

func hasDeadline(one structs.Unavailability) bool { return !one.Deadline.IsZero() }

func pastDeadline(machine *shard.Machine, now time.Time) bool {
	return slices.ContainsFunc(machine.Unavailable, func(one structs.Unavailability) bool {
		return hasDeadline(one) && !now.Before(one.Deadline)
	})
}

// isOpen reports whether a machine takes new tasks of a job.
func isOpen(machine *shard.Machine, spec *structs.Job) bool {
	return !isDeparting(machine) && (len(machine.Unavailable) == 0 || spec.Type == structs.JobSystem)
}
