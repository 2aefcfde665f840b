package allocator

import (
	"cmp"
	"iter"
	"slices"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// All that is here is worked out when someone asks, so a job that waits costs the leader and the log nothing.
// Root's state may be nil, where there is no pool.

// Survey says how all the machines, whoever has them, fare against one more task of the version.
func Survey(pool *root.State, member *shard.Entitlement, job *shard.Job, version *shard.Version) structs.Survey {
	return fleet.Survey(newBarrier(pool, member, job, version).all(), newRequest(member, job, version, nil))
}

// glance is how many held machines FitsAtAGlance looks at, and how many free ones.
const glance = 32

// FitsAtAGlance reports whether a survey is sure to find a machine that fits, at a cost that does not grow with the fleet.
func FitsAtAGlance(pool *root.State, member *shard.Entitlement, job *shard.Job, version *shard.Version) bool {
	rules := &version.Spec.Placement
	limited := slices.ContainsFunc(rules.Spread, func(spread structs.Spread) bool { return spread.MaxPer > 0 })
	if limited || len(rules.Near)+len(rules.Apart) > 0 {
		return false // These depend on other machines.
	}

	b := newBarrier(pool, member, job, version)
	machines := b.held(first(member.Machines(), glance))
	if b.hasPool() {
		machines = append(machines, b.others(first(pool.Machines.Free(), glance))...)
	}
	return fleet.Survey(machines, &fleet.Request{Spec: &version.Spec.TaskSpec, Placement: *rules}).Fit > 0
}

func first[V any](values iter.Seq[V], count int) iter.Seq[V] {
	return func(yield func(V) bool) {
		left := count
		for value := range values {
			if left--; left < 0 || !yield(value) {
				return
			}
		}
	}
}

// SurveyOn is Survey for some of the entitlement's own machines.
func SurveyOn(
	pool *root.State, member *shard.Entitlement, job *shard.Job, version *shard.Version, machines iter.Seq[*shard.Machine],
) structs.Survey {
	return fleet.Survey(newBarrier(pool, member, job, version).held(machines), newRequest(member, job, version, nil))
}

// SurveyHome is Survey for a task that must go to the machine of its volumes, where no cordon or rule keeps it off.
func SurveyHome(
	pool *root.State, member *shard.Entitlement, job *shard.Job, version *shard.Version, index int, home *shard.Machine,
) structs.Survey {
	version = member.AtHome(job, version, index)
	machine, b := describe(home), newBarrier(pool, member, job, version)
	machine.Room, machine.Bar = machine.Room.ForSystem(), cmp.Or(b.quota(home.Facts, home.Loan), b.power(machine))
	return fleet.Survey([]fleet.Machine{machine}, &fleet.Request{Spec: &version.Spec.TaskSpec})
}

// Room returns how many of some tasks of a job could be placed together now.
func Room(pool *root.State, member *shard.Entitlement, job *shard.Job, version *shard.Version, indexes []int) int {
	scene := Scene{Owner: member.Relative(member.Owner.Name), Root: pool, Reachable: true}
	for relative := range member.Family() {
		for other := range relative.Jobs() {
			if other.Type() == structs.JobSystem {
				scene.System = append(scene.System, other)
			}
		}
	}

	var fresh Indexes
	placings, _ := fresh.Begin(scene).Place(job, version, indexes)
	return len(placings)
}

// Why says how the machine of a task that is placed stands, among the entitlement's, by the rules of the task's version.
func Why(member *shard.Entitlement, job *shard.Job, index int) *structs.TaskExplanation {
	var machines []fleet.Machine
	for machine := range member.Machines() {
		machines = append(machines, describe(machine))
	}

	task := job.Task(index)
	why := fleet.Why(machines, newRequest(member, job, job.Version(task.Version), nil), describe(member.Machine(task.Placement.Machine)))
	why.Index, why.Neighbours = index, Neighbours(member, job, member.Machine(task.Placement.Machine))
	return &why
}
