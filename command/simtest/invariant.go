package simtest

import "fmt"

// invariants are all that must hold. Each adds its own hooks to the world.
var invariants = []struct {
	name  string
	watch func(invariant)
}{
	{"no-overbooking", watchOverbooking},
	{"exclusive-cores", watchExclusiveCores},
	{"hard-rules", watchRules},
	{"one-holder", watchHolders},
	{"at-most-one", watchLeases},
	{"fencing-numbers", watchFencingNumbers},
	{"one-owner", watchOwners},
	{"one-shard", watchShards},
	{"whole-migrations", watchArrivals},
	{"quotas", watchQuotas},
	{"power-limits", watchPower},
	{"whole-gangs", watchGangs},
	{"fair-evictions", watchEvictions},
	{"fenced-schedulers", watchSchedulers},
	{"owner-first", watchReclaim},
	{"idle-machines", watchIdleMachines},
	{"drains", watchDrains},
	{"maintenance", watchWindows},
	{"budget", watchBudget},
	{"approvals", watchApprovals},
	{"stops-have-causes", watchStops},
	{"safe-rollouts", watchRollouts},
	{"autoscaling", watchAutoscaling},
	{"start-first", watchStandIns},
	{"steps-first", watchSteps},
	{"pinned-images", watchImages},
	{"volumes", watchVolumes},
	{"secrets", watchSecrets},
	{"ticks", watchTicks},
	{"endpoints", watchEndpoints},
	{"right-profile", watchProfiles},
	{"fair-verdicts", watchVerdicts},
	{"counters", watchCounters},
	{"equal-replicas", watchReplicas},
	{"immutable-states", watchStates},
	{"writes-once", watchWrites},
	{"batch-runs-once", watchBatch},
	{"confirm-after-reboot", watchReboots},
	{"consistent-snapshots", watchCuts},
	{"convergence", watchConvergence},
}

// invariant is one invariant's view of the world.
type invariant struct {
	*world

	name string
}

func (w *world) watchInvariants() {
	for _, listed := range invariants {
		listed.watch(invariant{world: w, name: listed.name})
	}
}

// fail ends the run.
func (v invariant) fail(format string, args ...any) {
	violation := &Violation{Invariant: v.name, At: v.now, Detail: fmt.Sprintf(format, args...)}
	v.tracef("%s", violation)
	panic(violation)
}
