package simtest

import (
	"cmp"
	"strings"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

var (
	markBudgetSpent  = newMark("an operation takes the last of a budget")
	markForced       = newMark("a task is stopped beyond its budget, at a deadline")
	markRecallSpends = newMark("a recall takes the last of a budget")
	markFreeStop     = newMark("a task that is down is replaced although the budget is spent")
)

// watchBudget checks that no operation takes a job below its budget: as it is committed, by
// the tasks that are healthy, and as it is planned, by those that have been so for min_healthy
// or are yet to be replaced. The only exceptions are an eviction whose deadline has passed,
// which must be announced, a system task whose machine is leaving, an opportunistic task that is evicted,
// and an approved stop of a job that states no budget.
func watchBudget(v invariant) {
	b := &budgets{invariant: v, queued: map[queuing]time.Time{}, graces: map[string]time.Duration{}}
	v.on.committed.add(b.noteGraces)

	v.on.changed.add(func(c *change) {
		b.noteQueued(c)
		for _, held := range c.stopping {
			if !held.job.Stopped && !skipsBudget(held.in(c.after).Operation.Cause) && typeOf(held.job) != structs.JobBatch {
				b.checkStart(held, c)
			}
		}
	})

	v.on.planned.add(func(p planning) {
		for _, plan := range p.plan.Jobs {
			if e, job := p.state.Job(plan.Job); !job.Stopped && typeOf(job) != structs.JobBatch {
				b.checkPlannedStarts(e, job, plan, p.now)
			}
		}
	})
}

func skipsBudget(cause structs.Cause) bool {
	return cause == structs.CauseRelease || cause == structs.CauseEvict
}

// budgets keeps its own record of deadlines.
type budgets struct {
	invariant

	// queued has when each eviction was first stored, and graces the shortest recall_deadline that each entitlement has had.
	queued map[queuing]time.Time
	graces map[string]time.Duration
}

type queuing struct {
	stay      stay
	operation uint64
}

func (b *budgets) noteGraces(committed *entry) {
	if pool, ofRoot := committed.state.(*root.State); ofRoot {
		for record := range pool.Entitlements() {
			if least, known := b.graces[record.Name]; !known || record.Spec.RecallDeadline.Std() < least {
				b.graces[record.Name] = record.Spec.RecallDeadline.Std()
			}
		}
	}
}

func (b *budgets) noteQueued(c *change) {
	for held := range holders(c.after) {
		if operation := held.record.Operation; operation != nil && b.queued[queuing{held.stay, operation.ID}].IsZero() {
			b.queued[queuing{held.stay, operation.ID}] = c.entry.Time
		}
	}
}

// overdue reports whether an operation is an eviction that has waited for as long as the one whom it is for allows.
func (b *budgets) overdue(held holder, operation shard.Operation, now time.Time) bool {
	if operation.Cause == structs.CauseDrain {
		return pastDeadline(held.machine(), now)
	}

	if window := windowOf(held.machine()); operation.Cause == structs.CauseMaintenance {
		return window != nil && !now.Before(window.Start)
	}

	waiter, _, _ := strings.Cut(cmp.Or(operation.For, held.task.Entitlement), "/")
	queued := b.queued[queuing{held.stay, operation.ID}]
	if operation.Cause == structs.CauseOverload {
		return !queued.IsZero() && now.Sub(queued) >= 10*time.Second
	}
	return evicts(operation.Cause) && !queued.IsZero() && now.Sub(queued) >= b.graces[waiter]
}

func (b *budgets) exempt(c *change, held holder) bool {
	operation := held.in(c.after).Operation
	return skipsBudget(operation.Cause) || b.approvals.freesOfBudget(held.job, operation) ||
		(announcesForce(c, held) && b.overdue(held, *operation, c.entry.Time))
}

func announcesForce(c *change, held holder) bool {
	var last uint64
	for sequence := range c.before.Events.After(0) {
		last = sequence
	}

	for _, event := range c.after.Events.After(last) {
		if event.Type == "task.forced" && event.Job == held.task.Job && *event.Index == held.task.Index {
			return true
		}
	}
	return false
}

func (b *budgets) checkStart(held holder, c *change) {
	v, left, fewest := b.invariant, countTasks(c.after.Job(held.job.Name), isHealthy), fewestAllowed(held.job)

	// A forced stop of the same entry may come after one that the budget allowed.
	for _, other := range c.stopping {
		if other.job == held.job && other.stay != held.stay && isHealthy(other.record) && b.exempt(c, other) {
			left++
		}
	}

	switch {
	case held.record.Placement.Unconfirmed:
		v.fail("%s is stopped while nobody knows whether it serves", held.stay)
	case !isHealthy(held.record):
		v.markIf(left < fewest, markFreeStop)
	case b.exempt(c, held):
		v.markIf(announcesForce(c, held), markForced)
	case announcesForce(c, held) && newestOf(held.job).TaskControl == nil:
		v.fail("%s is forced to stop, and no deadline has passed: %+v", held.stay, *held.in(c.after).Operation)
	case left < fewest:
		v.fail("stopping %s leaves %d healthy tasks, and the budget keeps %d", held.stay, left, fewest)
	default:
		v.markIf(left == fewest, markBudgetSpent)
		v.markIf(left == fewest && held.in(c.after).Operation.Cause == structs.CauseRecall, markRecallSpends)
	}
}

func (b *budgets) checkPlannedStarts(e *shard.Entitlement, job *shard.Job, plan shard.JobPlan, now time.Time) {
	available := func(task *shard.Task) bool {
		if !isHealthy(task) {
			return false
		}
		outgoing := task.Placement.RestartWanted || job.Version(task.Version).Hash != job.Versions[len(job.Versions)-1].Hash
		return outgoing || now.Sub(task.Placement.HealthySince) >= newestOf(job).Update.MinHealthy.Std()
	}

	left := countTasks(job, available)
	for _, start := range plan.Start {
		if !available(job.Task(start.Index)) {
			continue
		}
		operation := plannedOperation(job, plan, start)
		excused := skipsBudget(operation.Cause) || b.overdue(holderOf(e, job, start.Index), operation, now) ||
			b.approvals.freesOfBudget(job, &operation)
		if left--; !excused && left < fewestAllowed(job) {
			b.fail("the plan to stop %s[%d] leaves %d available tasks, and the budget keeps %d",
				job.Name, start.Index, left, fewestAllowed(job))
		}
	}
}
