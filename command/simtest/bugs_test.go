package simtest

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/twine/twine/command/planttest"
)

// bug is a mistake in the product's source, and the invariant that must catch it.
type bug struct {
	name      string
	invariant string
	file      string
	// right occurs once in the file, and is replaced by wrong.
	right, wrong string
}

var bugs = []bug{
	{
		name: "any instance may commit while one is active", invariant: "fenced-schedulers", file: "fsm/shard/scheduler.go",
		right: "record.Active && record.Fence == fence", wrong: "record.Active",
	},
	{
		name: "a new leader shrinks a job that it has hardly watched", invariant: "autoscaling", file: "server/autoscale/signal.go",
		right: "now.Sub(w.since) >= span", wrong: "true",
	},
	{
		name: "an eviction uses a retry", invariant: "owner-first", file: "fsm/shard/report.go",
		right: "case task.Placement.Run.Evicted():", wrong: "case false:",
	},
	{
		name: "root trusts a claim to keep the limits", invariant: "power-limits", file: "fsm/root/allowance.go",
		right: "c.state.PowerBooks().Short(machine.ID, wanted.Watts) != nil", wrong: "wanted.Watts < 0",
	},
	{
		name: "a task leaves its volume on a machine that is lost", invariant: "volumes", file: "fsm/shard/volume_home.go",
		right: "&& spec.Rebuildable }", wrong: "}",
	},
	{
		name: "a version runs before its tag has a digest", invariant: "pinned-images", file: "fsm/shard/step.go",
		right: `return v.Unprepared() == "" ||`, wrong: "return v.AwaitsStep == 0 ||",
	},
	{
		name: "a new leader does not wait for the leases that the last one renewed", invariant: "at-most-one", file: "server/lease/keeper.go",
		right: "return k.began", wrong: "return time.Time{}",
	},
	{
		name: "the shard trusts a plan to keep the budget", invariant: "budget", file: "fsm/shard/operation.go",
		right: "job.SkipsBudget(consent) || job.CanSpare(job.Tally.Healthy):", wrong: "task.Placed():",
	},
	{
		name: "an answer counts though a task has failed since its call", invariant: "approvals", file: "fsm/shard/consult.go",
		right: "fresh := answer.Losses == control.Losses", wrong: "fresh := true",
	},
	{
		name: "the agent signals a task that has only just left the endpoints", invariant: "endpoints", file: "agent/reconcile/stop_delay.go",
		right: "p.startedHere && !p.advertised", wrong: "!p.startedHere || !p.advertised",
	},
	{
		name: "a task that stays through a window is replaced like any other", invariant: "maintenance", file: "fsm/shard/judge.go",
		right: "	tx.keepTasks(machine)\n",
	},
	{
		name: "the fit check forgets the ports in use", invariant: "no-overbooking", file: "fsm/fit/fit.go",
		right: " || r.holds(port) || slices.Contains(ports[:i], port)", wrong: " || slices.Contains(ports[:i], port)",
	},
	{
		name: "the agent obeys a set with a lower stamp", invariant: "stops-have-causes",
		file: "agent/reconcile/placement.go", right: "if order < 0 {", wrong: "if order < -1 {",
	},
	{
		name: "a rebooted agent does not wait for the servers", invariant: "confirm-after-reboot",
		file:  "agent/reconcile/lifecycle.go",
		right: "if outdated && !set.confirmed {", wrong: "if outdated && !r.listed {",
	},
	{
		name: "the agent starts a new owner's task beside the old owner's", invariant: "one-owner",
		file: "agent/reconcile/admission.go", right: "if leaving.fences(launch) {", wrong: "if false {",
	},
	{
		name: "root trusts a claim to keep within the promise", invariant: "quotas", file: "fsm/root/claim.go",
		right: " || (!loan && !c.headroom.Admits(machine.Facts))",
	},
}

// moreBugs show that each of the other invariants can fail too.
var moreBugs = []bug{
	{
		name: "the fit check forgets the exclusive cores that are held", invariant: "exclusive-cores", file: "fsm/fit/exclusive.go",
		right: "offered.Count-held", wrong: "offered.Count-min(0, held)",
	},
	{
		name: "a new value of a secret takes the place of one that tasks have", invariant: "secrets", file: "fsm/shard/secret.go",
		right: "return !pinned[value.Version]", wrong: "return value.Version > 0",
	},
	{
		name: "a tick is not remembered", invariant: "ticks", file: "fsm/shard/schedule.go",
		right: "table.Since = tick.At", wrong: "table.Since = tick.At.Add(-time.Duration(len(table.Launches)%2))",
	},
	{
		name: "a shard thaws what root has given to another", invariant: "one-shard", file: "fsm/shard/transit.go",
		right: "owner.ID == c.ID && owner.Epoch == c.Epoch", wrong: "owner != nil",
	},
	{
		name: "the copy from before the freeze is sealed", invariant: "whole-migrations", file: "server/migrate/migrate.go",
		right: " && c.cargo.frozen == frozen {", wrong: " {\nc.cargo.frozen = frozen",
	},
	{
		name: "a lease is taken to have ended when its machine is down", invariant: "at-most-one", file: "fsm/shard/lease.go",
		right: "return task.Placed() && j.SpecOf", wrong: "return task.Placed() && !machine.Down() && j.SpecOf",
	},
	{
		name: "a restart in place takes the last run's number", invariant: "fencing-numbers", file: "structs/run.go",
		right: "generation, id.Placement, id.Attempt)", wrong: "generation, id.Placement, 0)",
	},
	{
		name: "a task that is no canary gets the version on trial", invariant: "safe-rollouts",
		file: "server/scheduler/placements.go", right: "return job.Fallback()", wrong: "return job.Newest()",
	},
	{
		name: "a restart waits for no stand-in", invariant: "start-first",
		file: "structs/job_start_first.go", right: " || c == CauseRestart",
	},
	{
		name: "a step that fails lets its version go on", invariant: "steps-first",
		file: "fsm/shard/step.go", right: "if step.Rollout.State == structs.RolloutHalted {", wrong: "if false {",
	},
	{
		name: "a task stays an endpoint while it stops", invariant: "endpoints", file: "fsm/shard/endpoint.go",
		right: "t.Placement.Run.Healthy && !t.Stopping()", wrong: "t.Placement.Run.Healthy",
	},
	{
		name: "lost contact empties a service", invariant: "endpoints", file: "server/discovery/discovery.go",
		right: "return lostLast(lost)", wrong: "return lostLast(lost[:0])",
	},
	{
		name: "a task that stopped for a window gives up its place at once", invariant: "maintenance",
		file: "server/scheduler/maintenance.go", right: "|| window != nil && (", wrong: "|| false && window != nil && (",
	},
	{
		name: "a machine keeps the last owner's profile for one that has none", invariant: "right-profile", file: "server/stream/host.go",
		right: "if serial == 0 {", wrong: `if shape.Profile == "" {`,
	},
	{
		name: "max_per overlooks the tasks that a job has already", invariant: "hard-rules",
		file: "server/allocator/fleet/place.go", right: "s.count(e, 1, 1)", wrong: "s.count(e, 1, 0)",
	},
	{
		name: "freed room wakes no waiting job", invariant: "convergence", file: "server/scheduler/notice.go",
		right: "shard.TopicJob, shard.TopicRoom, ", wrong: "shard.TopicJob, ",
	},
	{
		name: "an owner never recalls a loan", invariant: "convergence", file: "server/allocator/recall.go",
		right: "loans = append(loans, machine)\n",
	},
	{
		name: "an owner never swaps", invariant: "convergence", file: "server/allocator/recall.go",
		right: "a.chain(a.others.spares, a.others.owned)\n",
	},
	{
		name: "a child's task is not counted against its parent", invariant: "quotas", file: "fsm/shard/ledger.go",
		right: "		l.enter(e, e.Owner, facts, task)\n",
	},
	{
		name: "the shard keeps a part of a gang", invariant: "whole-gangs", file: "fsm/shard/admission.go",
		right: " || (job.Newest().Spec.Gang && !tx.admitsGang(job, placings))",
	},
	{
		name: "priorities are upside down", invariant: "fair-evictions", file: "server/allocator/rank.go",
		right: "rank := Rank(2 * member.Priority(job))", wrong: "rank := Rank(2 * (structs.MaxPriority - member.Priority(job)))",
	},
	{
		name: "an eviction's deadline has no grace", invariant: "budget", file: "fsm/shard/operation.go",
		right: "tx.step.Now.Add(queuing.Grace.Std())", wrong: "tx.step.Now",
	},
	{
		name: "an idle machine sets no timer", invariant: "idle-machines", file: "server/scheduler/tidy.go",
		right: "	p.idle.due = pace.Earlier(p.idle.due, due)\n", wrong: "	_ = pace.Earlier(p.idle.due, due)\n",
	},
	{
		name: "a snapshot leaves out the idempotency keys", invariant: "writes-once", file: "fsm/shard/entitlement.go",
		right: "fsm.RepliesTable(func(e *Entitlement) *fsm.Replies { return &e.replies }),",
	},
	{
		name: "the agent calls a stop final too soon", invariant: "one-holder", file: "agent/reconcile/report.go",
		right: "report.State = structs.TaskStopping",
		wrong: "report.State, report.Final = structs.TaskStopping, p.assignment.Stop",
	},
	{
		name: "a goodbye earns no time", invariant: "fair-verdicts", file: "server/liveness/tracker.go",
		right: "return now.Sub(c.left) > GoodbyeTimeout", wrong: "return now.Sub(c.left) > Timeout",
	},
	{
		name: "a restore forgets how many tasks are wanted", invariant: "counters", file: "fsm/shard/job.go",
		right: "e.wantedTasks += row.Count",
	},
	{
		name: "a command reads the clock", invariant: "equal-replicas", file: "fsm/shard/rollout.go",
		right: "StartedAt: tx.step.Now,",
		wrong: "StartedAt: tx.step.Now.Add(time.Duration(time.Now().Nanosecond() % 1e6)),",
	},
	{
		name: "a machine shares its list of tasks with earlier states", invariant: "immutable-states",
		file: "fsm/shard/machine.go", right: "= slices.Clone(m.Tasks),", wrong: "= m.Tasks,",
	},
	{
		name: "the agent restarts batch work", invariant: "batch-runs-once", file: "agent/reconcile/placement.go",
		right: "p.Ended && (p.assignment.Stop || p.assignment.Batch ||", wrong: "p.Ended && (p.assignment.Stop ||",
	},
	{
		name: "a drain stops a task that has nowhere to go", invariant: "drains", file: "server/scheduler/drain.go",
		right: "case p.needsRoom(s) && !replaceable && !p.waitsOutSwitch(s):", wrong: "case false:",
	},
	{
		name: "a migration raises the epoch of an owner, and not of its children", invariant: "consistent-snapshots",
		file: "fsm/shard/transit.go", right: "account.Epoch = epoch", wrong: "owner.Epoch, _ = epoch, account",
	},
}

func (b bug) path() string { return filepath.Join("..", "..", b.file) }

// Catching the bugs takes minutes, and has a build tag. This tells at once of a change that leaves one with no place, or unable to compile.
func TestEveryBugCanBePlanted(t *testing.T) {
	for _, planted := range slices.Concat(bugs, moreBugs) {
		t.Run(planted.name, func(t *testing.T) { planttest.Check(t, planted.path(), planted.right, planted.wrong) })
	}
}
