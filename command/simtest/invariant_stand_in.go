package simtest

import (
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

var (
	markStoodIn      = newMark("a task stops once a stand-in serves")
	markStopsFirst   = newMark("a job with start_first stops a task first")
	markStandInStays = newMark("at rest, a stand-in covers for a task that is down")
)

// watchStandIns checks that a job with start_first keeps its full count through a stop that is in no hurry, unless it has
// said that it cannot; and that no other job, and none beyond its budget, gets tasks above its count.
func watchStandIns(v invariant) {
	v.on.changed.add(func(c *change) {
		for _, held := range c.begun {
			v.checkStandIn(held)
		}
		for _, held := range c.stopping {
			v.checkStartedFirst(c, held)
		}
	})
}

func startsFirst(job *shard.Job) bool { return newestOf(job).Update.StartFirst && !job.Stopped }

func (v invariant) checkStandIn(held holder) {
	if held.task.Index < held.job.Count || typeOf(held.job) == structs.JobSystem {
		return
	}

	surplus := 0
	for index, task := range held.job.Tasks() {
		if index >= held.job.Count && !task.Placement.Unconfirmed && !toldToStop(task) {
			surplus++
		}
	}
	if budget := held.job.Count - fewestAllowed(held.job); !startsFirst(held.job) || surplus > budget {
		v.fail("%s is one of %d tasks beyond the count of %d", held.stay, surplus, held.job.Count)
	}
}

func (v invariant) checkStartedFirst(c *change, held holder) {
	cause := held.in(c.after).Operation.Cause
	patient := []structs.Cause{structs.CauseUpdate, structs.CauseRestart, structs.CauseRequire, structs.CauseProfile}
	unhurried := slices.Contains(patient, cause) ||
		((cause == structs.CauseDrain || cause == structs.CauseMaintenance) && !pastDeadline(held.machine(), c.entry.Time))
	if !startsFirst(held.job) || !isHealthy(held.record) || !unhurried {
		return
	}

	// Stops of other kinds may come later in the same entry.
	left := countTasks(held.job, isHealthy)
	for _, other := range c.stopping {
		if other.job == held.job && isHealthy(other.record) && other.in(c.after).Operation.Cause == cause && !evicts(cause) {
			left--
		}
	}

	switch {
	case held.job.StopFirst.Reason != "":
		v.mark(markStopsFirst)
	case min(left, countTasks(held.job, isHealthy)-1) < held.job.Count:
		v.fail("%s stops for %s, and no stand-in serves", held.stay, cause)
	default:
		v.mark(markStoodIn)
	}
}

// standsIn reports whether a healthy surplus task has a reason to stay when the cluster is at rest.
func (s *settling) standsIn(task *shard.Task) bool {
	if !startsFirst(s.job) || !isHealthy(task) {
		return false
	}
	for index := range s.job.Count {
		if own := s.job.Task(index); !isHealthy(own) || own.Operation != nil {
			return true
		}
	}
	return false
}

// standInsHalt reports whether each try of the rollout must halt with its stand-ins: they never pass their checks, or the job
// must be apart from a system job, which follows them onto the free machine that the tasks they stand in for would need.
func (s *settling) standInsHalt() bool {
	spec := newestOf(s.job)
	return spec.Update.StartFirst && (spec.Command[0] == sickly || slices.ContainsFunc(spec.Apart, func(apart structs.Affinity) bool {
		other := s.e.Job(apart.Job)
		return apart.Required && other != nil && typeOf(other) == structs.JobSystem
	}))
}
