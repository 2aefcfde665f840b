package view

import (
	"fmt"
	"strings"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/server/gate"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/server/scheduler"
	"github.com/twine/twine/structs"
)

// drained reports whether all the processes that a drain stops have exited. Of a machine that is down, that is not known.
func drained(machine replica.Standing) bool {
	fleetLeft := machine.Record.Unavailable.DrainFleet() && machine.Fleet != nil && len(machine.Fleet.Tasks) > 0
	return machine.Record.Drained() && !machine.Down() && !fleetLeft
}

// ExplainDrain adds to the status of a machine that is draining what keeps each task there.
func ExplainDrain(pool *root.State, machine replica.Standing, status *structs.MachineStatus) {
	if !machine.Record.Unavailable.Drain() {
		return
	}

	views := map[*shard.Job]*jobView{}
	for i := range status.Tasks {
		listed := &status.Tasks[i]
		owner, held := machine.Entitlement, machine.Held
		if listed.Fleet {
			owner, held = machine.Everyone, machine.Fleet
		}

		job := owner.JobOf(listed.TaskID)
		if views[job] == nil {
			views[job] = newJobView(pool, owner.Relative(listed.Entitlement), job)
		}
		if task := job.Task(listed.Index); !held.Evacuated() && job.ComesBack(task, held) && task.Waiting() == "" {
			continue // Only a window drains the machine, and the task keeps its place.
		}
		if !listed.Fleet || machine.Record.Unavailable.DrainFleet() {
			listed.BlockedBy = views[job].keeps(listed.Index, held)
		}
	}
}

// keeps says why a task is still on a machine that is draining.
func (v *jobView) keeps(index int, machine *shard.Machine) string {
	switch task := v.job.Task(index); {
	case task.Placement.Run.Unkillable:
		return "its process outlives SIGKILL"
	case task.Stopping() && (machine.Down() || machine.Restarting):
		return "it is to stop, and the agent of machine " + machine.Name + " does not answer"
	case task.StopDelay() > 0:
		return "it is stopping, which may take its stop_delay of " + task.StopDelay().String() +
			" and its stop_timeout of " + v.job.SpecOf(task).StopTimeout.String()
	case task.Stopping():
		return "it is stopping, which may take its stop_timeout of " + v.job.SpecOf(task).StopTimeout.String()
	case task.Waiting() != "":
		return v.blocker(task)
	case task.Anchored() && !machine.Reshaping():
		return "its volume is here, so no deadline moves it; " + v.giveUp(index)
	case v.job.Type() == structs.JobSystem:
		return "it is a system task, which goes last"
	}
	return "its stop is being planned"
}

// awaitsDrain reports whether the task is to move off a machine that is draining, once another has room.
func awaitsDrain(job *shard.Job, task *shard.Task) bool {
	return task.Waiting().Drains() && job.Type() == structs.JobService && !task.Anchored()
}

// firstDraining returns a task that awaits a drain, if that is the one asked about, or all that the job waits for.
func firstDraining(job *shard.Job, asked *int) *shard.Task {
	for index, task := range job.Tasks() {
		if awaitsDrain(job, task) && ((asked == nil && job.Tally.Placed >= job.Count) || (asked != nil && *asked == index)) {
			return task
		}
	}
	return nil
}

// drainBlocker says that a drain waits for room, or is "" if the gate comes first.
func (v *jobView) drainBlocker(task *shard.Task) string {
	machine := v.entitlement.Machine(task.Placement.Machine)
	budgetSpent := task.Healthy() && !v.job.CanSpare(v.job.Tally.Healthy)
	returns := task.Waiting() == structs.CauseMaintenance && v.job.ComesBack(task, machine)
	if task.Anchored() && task.Waiting() == structs.CauseProfile && !budgetSpent {
		return "it stops in place for its volume, and " + unspared(v.pool, v.entitlement, machine)
	}
	if !awaitsDrain(v.job, task) || returns || budgetSpent || gate.Obstacle(v.job, task, machine) != "" {
		return ""
	}

	if v.noRoomInstead == nil {
		version := v.nextVersion(task)
		v.noRoomInstead = new(v.explain(version, allocator.SurveyInstead(v.pool, v.entitlement, v.job, version, task)))
	}
	if *v.noRoomInstead == "" {
		return "the room for its replacement is kept for other tasks, or a task has not yet been healthy for min_healthy"
	}

	blocker := "no other machine has room for its replacement (" + *v.noRoomInstead + ")"
	if machine.Reshaping() {
		blocker += ", and " + unspared(v.pool, v.entitlement, machine)
	}
	return blocker
}

// unspared says why the tasks of a machine that is to take a profile do not stop and wait for it.
func unspared(pool *root.State, member *shard.Entitlement, machine *shard.Machine) string {
	if resource := scheduler.Outgrown(pool, machine); resource != "" {
		return "with the profile its machine would have too little " + strings.TrimPrefix(resource, structs.CustomPrefix) + " for the tasks there"
	}

	switch job := scheduler.Unspared(member, machine); {
	case job == nil:
		return "it stops without one when the machine has its turn"
	case job.Type() == structs.JobBatch:
		return fmt.Sprintf("batch job %s has yet to finish there", job.Newest().Spec.ID())
	default:
		return fmt.Sprintf("the budget of job %s cannot spare all its tasks there at once: add a machine, or raise max_unavailable",
			job.Newest().Spec.ID())
	}
}
