package shard

import (
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// Plan is the scheduler's decisions for many jobs, made on an earlier state. Each
// step is checked again, and those that still hold are kept. It answers with a PlanResult.
type Plan struct {
	Jobs []JobPlan `codec:"jobs"`
	// Returns come after the jobs.
	Returns []Return `codec:"returns,omitempty"`
	// Yields give up the watts that the machines' tasks do not reserve by then.
	Yields []Return `codec:"yields,omitempty"`
}

// JobPlan is the decisions for one job. Its steps apply in the order of its fields.
type JobPlan struct {
	Job structs.JobID `codec:"job"`
	// ID and Revision void the whole plan if a user has changed the job since.
	ID       uint64 `codec:"id"`
	Revision int    `codec:"revision"`
	// AsFallback voids it if the job's own scheduler has come back since.
	AsFallback bool `codec:"as_fallback,omitempty"`

	// Canaries are the indexes of tasks that become such.
	Canaries []int `codec:"canaries,omitempty"`

	Queue  []Queuing  `codec:"queue,omitempty"`
	Start  []Target   `codec:"start,omitempty"`
	Drop   []Target   `codec:"drop,omitempty"`
	Charge []Charging `codec:"charge,omitempty"`
	Place  []Placing  `codec:"place,omitempty"`

	// Settle ends the reservations of the tasks with these indexes, and FallBack gives the job to its fallback scheduler.
	Settle   []int `codec:"settle,omitempty"`
	FallBack bool  `codec:"fall_back,omitempty"`

	// StopFirst is set when that has changed.
	StopFirst *StopFirst `codec:"stop_first,omitempty"`
	// CanariesAvailable is set when that has changed.
	CanariesAvailable *bool `codec:"canaries_available,omitempty"`

	// Rollout, if set, ends the rollout, for the Reason. A job that is being deleted goes when it completes.
	Rollout structs.RolloutState `codec:"rollout,omitempty"`
	Reason  string               `codec:"reason,omitempty"`
	// Culprit is the index of the task whose failure halts it, if the newest version may be to blame.
	Culprit *int `codec:"culprit,omitempty"`

	// JobsReady says that the jobs which it waits for are.
	JobsReady bool  `codec:"jobs_ready,omitempty"`
	Tick      *Tick `codec:"tick,omitempty"`
}

// Steps returns the number of decisions in the plan.
func (c *Plan) Steps() int {
	steps := 0
	for _, job := range c.Jobs {
		steps += job.Steps()
	}
	for _, given := range slices.Concat(c.Returns, c.Yields) {
		steps += len(given.Machines)
	}
	return steps
}

// Steps returns the number of decisions for the job.
func (p *JobPlan) Steps() int {
	steps := len(p.Canaries) + len(p.Queue) + len(p.Start) + len(p.Drop) + len(p.Charge) + len(p.Place)
	steps += len(p.Settle) + countTrue(p.FallBack)
	return steps + countTrue(p.StopFirst != nil, p.CanariesAvailable != nil, p.Rollout != "", p.JobsReady, p.Tick != nil)
}

func countTrue(values ...bool) (count int) {
	for _, value := range values {
		if value {
			count++
		}
	}
	return count
}

// PlanResult counts the steps that were kept.
type PlanResult struct {
	Kept     int `codec:"kept"`
	Placed   int `codec:"placed"`
	Started  int `codec:"started"`
	Released int `codec:"released"`
}

// Kind implements fsm.Command.
func (*Plan) Kind() string { return "plan.commit" }

// Apply implements fsm.Command.
func (c *Plan) Apply(step *fsm.Step, s *State) (any, error) {
	open := begin(step, s)
	var result PlanResult

	for _, plan := range c.Jobs {
		_, job := s.Job(plan.Job)
		if job == nil || job.ID != plan.ID || job.Rollout.Revision != plan.Revision || (plan.AsFallback && job.Delegated()) {
			continue
		}

		tx := open.of(plan.Job.Entitlement)
		job = tx.editJob(job.Name)

		result.Kept += tx.chooseCanaries(job, plan.Canaries)
		queued := keep(job, plan.Queue, tx.queue)
		started := keep(job, plan.Start, tx.start)
		dropped := keep(job, plan.Drop, tx.drop)
		charged := tx.chargeAll(job, plan.Charge)
		placed := tx.placeAll(job, plan.Place)

		result.Placed += placed
		result.Started += started
		result.Kept += queued + started + dropped + charged + placed
		result.Kept += tx.settle(job, plan.Settle) + countTrue(plan.FallBack && tx.fallBack(job))
		result.Kept += countTrue(tx.setStopFirst(job, plan.StopFirst), tx.judgeCanaries(job, plan.CanariesAvailable))
		if tx.endRollout(job, plan.Rollout, plan.Reason) {
			if result.Kept++; plan.Culprit != nil {
				tx.revertByItself(job, *plan.Culprit)
			}
		}
		result.Kept += countTrue(plan.JobsReady && tx.passJobs(job), tx.tick(job, plan.Tick))
	}

	for _, given := range c.Returns {
		for _, id := range given.Machines {
			if tx := open.of(given.Entitlement); tx != nil && tx.giveBack(id) {
				result.Kept++
				if tx.Machine(id) == nil {
					result.Released++
				}
			}
		}
	}
	for _, given := range c.Yields {
		for _, id := range given.Machines {
			if tx := open.of(given.Entitlement); tx != nil && tx.yield(id) {
				result.Kept++
			}
		}
	}
	return result, nil
}

func keep[Step any](job *Job, steps []Step, apply func(*Job, Step) bool) (kept int) {
	for _, step := range steps {
		if apply(job, step) {
			kept++
		}
	}
	return kept
}
