package simtest

import (
	"fmt"
	"reflect"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

var (
	markStepPassed = newMark("a task runs a version whose step has succeeded")
	markStepFailed = newMark("at rest, a rollout stays halted at its step")
)

// watchSteps checks that a version with a step gets a task only after that step has succeeded for it. It goes by the runs
// of the step's job, and by what tasks have run without one.
func watchSteps(v invariant) {
	cleared := map[clearance]bool{}

	v.on.changed.add(func(c *change) {
		for _, held := range c.ended {
			parent, now := c.after.Job(held.job.Parent), c.after.Job(held.job.Name)
			if parent != nil && now != nil && now.Task(0).Outcome == structs.TaskSucceeded {
				for _, version := range parent.Versions {
					if fmt.Sprint(version.AwaitsStep) == held.spec().Env["TWINE_ROLLOUT_VERSION"] {
						cleared[clearanceOf(parent, version)] = true
					}
				}
			}
		}

		for _, held := range c.begun {
			version := held.job.Version(held.record.Version)
			key := clearanceOf(held.job, version)
			switch {
			case version.Spec.BeforeRollout == nil:
				cleared[key] = true
			case !cleared[key]:
				v.fail("%s runs version %d, whose step has not succeeded", held.stay, version.Number)
			default:
				v.mark(markStepPassed)
			}
		}
	})
}

// clearance is what a job's tasks may run.
type clearance struct {
	job  uint64
	hash structs.SpecHash
}

// clearanceOf leaves out the versions of secrets, for which a step does not run again.
func clearanceOf(job *shard.Job, version *shard.Version) clearance {
	spec := version.Spec
	spec.SecretVersions = nil
	return clearance{job.ID, spec.Hash()}
}

// stepComplaint checks a job at rest whose newest version has not passed its step. Its tasks must be kept up meanwhile.
func (s *settling) stepComplaint() string {
	step := s.e.StepOf(s.job)
	switch {
	case step == nil || !reflect.DeepEqual(newestOf(step).Command, newestOf(s.job).BeforeRollout.Command):
		return "awaits a step that no job runs"
	case step.Rollout.State != s.job.Rollout.State || step.Stopped:
		return fmt.Sprintf("has the rollout %+v, and its step %+v", s.job.Rollout, step.Rollout)
	}
	s.w.markIf(s.halted(), markStepFailed)

	for index := range s.job.Count {
		if task := s.job.Task(index); needsMachine(s.e, task) && (task.Version != 0 || s.job.Proven != 0) {
			if complaint := s.waitingComplaint(task); complaint != "" {
				return fmt.Sprintf("has task %d, which %s", index, complaint)
			}
		}
	}
	return ""
}

func needsMachine(e *shard.Entitlement, task *shard.Task) bool {
	return !isPlaced(task) || isDown(e.Machine(task.Placement.Machine))
}
