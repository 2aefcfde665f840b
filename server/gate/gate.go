// Package gate decides which operations may start. Every stop of a task passes it: its
// controller must agree or have been overruled, and its job's budget must have room.
// It is a pure core, and knows nothing of where a stopped task runs next.
//
// The shard checks the budget again as it commits, counting every healthy task. The
// gate is stricter: it counts only those that have been healthy for min_healthy.
package gate

import (
	"fmt"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// Gate admits the operations of one job at one moment, and spends its budget as it goes.
type Gate struct {
	entitlement *shard.Entitlement
	job         *shard.Job
	now         time.Time
	halted      bool
	available   int
	healthy     int
}

// New returns the gate of a job. While halted, it lets no task be replaced by another version, restarted or moved.
func New(entitlement *shard.Entitlement, job *shard.Job, now time.Time, halted bool) *Gate {
	gate := &Gate{entitlement: entitlement, job: job, now: now, halted: halted || job.Preparing(), healthy: job.Tally.Healthy}
	for _, task := range job.Tasks() {
		if job.Available(task, now) {
			gate.available++
		}
	}
	return gate
}

// Allows reports whether the task may be stopped for the cause.
func (g *Gate) Allows(task *shard.Task, cause structs.Cause) bool {
	consent := g.entitlement.Consent(g.job, task, cause, g.now)
	return consent != shard.Withheld && g.passes(task, cause, g.job.SkipsBudget(consent))
}

// Affords reports whether the task could be stopped for the cause, within the budget, if its controller agreed.
func (g *Gate) Affords(task *shard.Task, cause structs.Cause) bool {
	return g.passes(task, cause, false)
}

func (g *Gate) passes(task *shard.Task, cause structs.Cause, skipsBudget bool) bool {
	switch {
	case cause == structs.CauseStop:
		return true
	case task.Placement.Unconfirmed:
		return false
	case cause == structs.CauseRelease, cause == structs.CauseEvict, task.Waiting() == cause && task.Operation.Overdue(g.now):
		return true
	case g.job.Stopped && cause.Overrides():
		return true
	case waitsOutWindow(cause, g.entitlement.Machine(task.Placement.Machine)):
		return false
	case cause.Evacuates() && g.entitlement.Machine(task.Placement.Machine).NeedNotSpare(task):
		return true
	case (g.halted || g.job.Frozen(task)) && cause.Rolls(), cause.Drains() && g.job.Type() == structs.JobBatch:
		return false
	case g.job.AwaitsStandIn(task, cause, g.now) && g.availableBesides(task) < g.job.Count:
		return false
	case skipsBudget:
		return true
	case !task.Healthy():
		return true // It is down already, so a broken rollout never blocks its own fix.
	case g.job.Available(task, g.now):
		return g.job.CanSpare(g.available)
	default:
		return g.job.CanSpare(g.healthy)
	}
}

// waitsOutWindow reports whether a stop is to replace a task that may not hear of it, and would then run beside its replacement.
func waitsOutWindow(cause structs.Cause, machine *shard.Machine) bool {
	return (cause.Rolls() || cause == structs.CauseRequire) && machine.CutOff()
}

func (g *Gate) availableBesides(task *shard.Task) int {
	if g.job.Available(task, g.now) {
		return g.available - 1
	}
	return g.available
}

// Spend takes the budget for a stop that the gate allows.
func (g *Gate) Spend(task *shard.Task) {
	if task.Healthy() {
		g.healthy--
	}
	if g.job.Available(task, g.now) {
		g.available--
	}
}

// Obstacle says what holds the task's waiting operation whatever its controller and its budget say, or is "". The task is on the machine.
func Obstacle(job *shard.Job, task *shard.Task, machine *shard.Machine) string {
	switch cause := task.Waiting(); {
	case machine.Held:
		return "many machines vanished at once, so tasks are not replaced until they return or `twine operator resume`"
	case waitsOutWindow(cause, machine):
		window := machine.Outages.Current()
		return fmt.Sprintf("maintenance %s keeps %s off the network until %s", window.ID, machine.Name, window.End().UTC().Format(time.RFC3339))
	case machine.Down() && job.Leased(task, machine):
		return LeaseBlocker(job, task, machine)
	case cause == structs.CauseLost:
		return "no other machine has room for its replacement"
	case machine.Restarting:
		return "the agent of machine " + machine.Name + " is stopped"
	case task.Placement.Unconfirmed:
		return "machine " + machine.Name + " has not reported the task since it was declared down"
	case cause.Drains() && job.Type() == structs.JobBatch:
		return "it is a batch task, which may finish"
	case cause.Rolls() && job.Frozen(task):
		return "it is suspended"
	case Halts(job, cause) && job.Preparing():
		return "the newest version's " + job.Newest().Unprepared()
	case Halts(job, cause):
		return "the rollout is halted"
	case job.AwaitsStandIn(task, cause, time.Time{}):
		return "start_first: a task stops only when a stand-in for it has been healthy for min_healthy"
	}
	return ""
}

// Blocker says what holds the task's waiting operation. The task is on the machine.
func Blocker(job *shard.Job, task *shard.Task, machine *shard.Machine) string {
	if obstacle := Obstacle(job, task, machine); obstacle != "" {
		return obstacle
	}

	switch down := job.Size() - job.Tally.Healthy; {
	case job.Move != nil && !job.Move.Giving:
		return "the disruption budget is kept for the tasks that have yet to leave " + job.Move.Partner
	case job.Move != nil:
		return fmt.Sprintf("the disruption budget: max_unavailable is %d, and %d of %d tasks are unavailable here and in %s",
			job.MaxUnavailable(), down-job.Move.Available, job.Size(), job.Move.Partner)
	case !job.CanSpare(job.Tally.Healthy) && job.Tally.Placed < job.Size():
		return fmt.Sprintf("the disruption budget: max_unavailable is %d, and %d of %d tasks are unavailable; "+
			"if some find no machine, scale the job down or raise max_unavailable", job.MaxUnavailable(), down, job.Size())
	case !job.CanSpare(job.Tally.Healthy):
		return fmt.Sprintf("the disruption budget: max_unavailable is %d, and %d of %d tasks are unavailable",
			job.MaxUnavailable(), down, job.Size())
	default:
		return "the disruption budget: a task has not yet been healthy for min_healthy"
	}
}

// LeaseBlocker says how long a task that may still run on a machine that is down is waited for.
func LeaseBlocker(job *shard.Job, task *shard.Task, machine *shard.Machine) string {
	return fmt.Sprintf("it may run on %s until its lease ends, %s after its last renewal or the last election",
		machine.Name, job.SpecOf(task).Lease)
}
