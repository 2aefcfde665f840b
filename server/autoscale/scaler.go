// Package autoscale decides how many tasks a job should have, and what each should ask for. It reads what
// package usage has heard, and says only what a job is to be: the scheduler and the gate do the rest.
package autoscale

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// Interval is how often a job is looked at.
const Interval = 5 * time.Second

const (
	// smoothing is how many looks the load is averaged over, so that one odd sample moves little.
	smoothing = 3
	// leadMargin covers the time that a decision takes to become a placement.
	leadMargin = 30 * time.Second
	// slack is a part of one task that must be to spare before one goes. It keeps a small job from flapping.
	slack = 0.1
	// A job grows once it needs more than its count by the growTolerance, and shrinks once it needs less by the shrinkTolerance.
	// They were chosen on the first halves of the traces that command/bench replays.
	growTolerance, shrinkTolerance = 0.04, 0.027
)

// Situation is all that is known of a job at one look.
type Situation struct {
	Spec     *structs.Autoscale
	Count    int
	Readings []Reading
	Loads    shard.Loads
	// StartUp is how long a task takes to become useful.
	StartUp time.Duration
	// Room, if not nil, says how many of so many more tasks the job may have, and why not all.
	Room func(more int) (allowed int, why string)
}

// Reading is the whole job's load by one of its targets.
type Reading struct {
	Name string `codec:"name"`
	// PerTask is how much of the load one task should have.
	PerTask float64 `codec:"per_task"`
	// Load is as much as is Known. With a Problem there may be more, so that it can make the job grow, and never shrink.
	Load    float64 `codec:"load"`
	Known   bool    `codec:"known"`
	Problem string  `codec:"problem,omitempty"`
	// Posted says that it is somebody's word and no sample, so that it is not averaged.
	Posted bool `codec:"posted,omitempty"`
}

// Decision is the count that a job should have. If that is another, there is a Reason.
type Decision struct {
	Count  int
	Reason string
	// Holding says why the count does not follow the load.
	Holding string
}

// Scaler is the pure core for one job. The zero value is ready, and shrinks nothing until it has watched for shrink_after.
type Scaler struct {
	signals map[string]*signal
	// count is the job's at the look before, and needs are the highest since the wait for a shrink began.
	count int
	needs window
	slot  slotMeans
}

// need is how many tasks one signal asks for.
type need struct {
	reading Reading
	// now is for the load as it is, and soon for the highest that is expected by the time that a new task would be useful.
	now, soon float64
}

func (n need) most() float64 { return max(n.now, n.soon) }

// Decide is called at each Interval. It also returns the record of a slot that has ended.
func (s *Scaler) Decide(at Situation, now time.Time) (Decision, *shard.LoadRecord) {
	ended := s.slot.add(at, now)
	if ended != nil {
		at.Loads = at.Loads.With(*ended)
	}

	growing, keeping, problem := s.weigh(at, now)
	if problem != "" || (at.Count > s.count && !s.needs.reaches(float64(at.Count-1))) {
		s.needs = window{} // What was not seen, or what a user has added, gets the full wait.
	}
	s.count = at.Count
	s.needs.add(keeping.most(), now, at.Spec.ShrinkAfter.Std())

	decision := s.choose(at, growing, keeping, now)
	decision.Holding = cmp.Or(decision.Holding, problem)
	return decision, ended
}

// weigh returns the needs that ask for the most tasks to be started, and to be kept.
func (s *Scaler) weigh(at Situation, now time.Time) (growing, keeping need, problem string) {
	signals := make(map[string]*signal, len(at.Readings))
	for _, reading := range at.Readings {
		signals[reading.Name] = cmp.Or(s.signals[reading.Name], &signal{})
		if problem == "" && reading.Problem != "" {
			problem = reading.Name + ": " + reading.Problem
		}

		wanted := signals[reading.Name].need(at, reading, now)
		if wanted.soon > growing.soon {
			growing = wanted
		}
		if wanted.most() > keeping.most() || keeping.reading.Name == "" {
			keeping = wanted
		}
	}
	s.signals = signals
	return growing, keeping, problem
}

func (s *Scaler) choose(at Situation, growing, keeping need, now time.Time) Decision {
	count := float64(at.Count)
	if bounded := at.Spec.Bound(at.Count); bounded != at.Count {
		return Decision{Count: bounded, Reason: fmt.Sprintf("autoscale allows from %d to %d tasks", *at.Spec.Min, at.Spec.Max)}
	}
	if growing.soon > count*(1+growTolerance) {
		return grow(at, growing)
	}

	highest, whole := s.needs.highest(now, at.Spec.ShrinkAfter.Std())
	if highest > 0 {
		highest += slack
	}
	if smaller := at.Spec.Bound(tasksFor(highest)); whole && smaller < at.Count && highest < count*(1-shrinkTolerance) {
		return Decision{Count: smaller, Reason: fmt.Sprintf("%s; for %s, %s would have done, with a margin",
			describe(keeping.reading), at.Spec.ShrinkAfter, tasks(smaller))}
	}
	return Decision{Count: at.Count}
}

func grow(at Situation, growing need) Decision {
	wanted := tasksFor(growing.soon)
	decision := Decision{Count: at.Spec.Bound(wanted), Reason: describe(growing.reading)}
	if tasksFor(growing.now) < wanted {
		decision.Reason += fmt.Sprintf("; by its pattern it will be %s within %s",
			structs.FormatLoad(growing.reading.Name, growing.soon*growing.reading.PerTask), structs.Duration(lead(at)))
	}

	if decision.Count < wanted {
		decision.Holding = fmt.Sprintf("its %s needs more tasks than the max of %d", growing.reading.Name, at.Spec.Max)
	}
	if more := decision.Count - at.Count; more > 0 && at.Room != nil {
		if allowed, why := at.Room(more); allowed < more {
			decision.Count, decision.Holding = at.Count+allowed, "it needs more tasks, but "+why
		}
	}
	return decision
}

func lead(at Situation) time.Duration { return min(at.StartUp, structs.MaxStartUp.Std()) + leadMargin }

func tasksFor(need float64) int {
	const roundingError = 1e-9
	return int(math.Ceil(min(need, 2*structs.MaxCount) - roundingError))
}
