package simtest

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/scheduler"
	"github.com/twine/twine/structs"
)

const (
	// patience covers the longest waits in a row: an announced restart, then the back-off of a failed task.
	patience = 10 * time.Minute
	// rest is how long the logs must have been still. It outlasts every late message and every check's failures.
	rest = 8 * time.Second
)

var markResumed = newMark("an operator resumes after a mass loss")

// watchConvergence checks that a healed cluster comes to rest, as it should be or waiting for a true reason.
func watchConvergence(v invariant) {
	v.on.healed.add(func(struct{}) {
		for deadline := v.now + patience; ; {
			v.runFor(rest / 2)

			complaint := v.unrest()
			if v.on.waited.fire(complaint); complaint == "" {
				complaint = v.complaint()
			}
			if complaint == "" {
				return
			}
			if v.now > deadline {
				v.fail("%s after healing, %s", patience, complaint)
			}
		}
	})
}

// unrest says what is still going on, or is empty.
func (w *world) unrest() string {
	for _, g := range w.groups() {
		if !g.working() || w.now-g.changedAt < rest {
			return "the log of " + g.name + " is not at rest"
		}
		if slices.ContainsFunc(g.replicas, func(r *replica) bool { return r.applied < len(g.entries) }) {
			return "a replica of " + g.name + " lags"
		}
	}

	if w.stack || w.power {
		return "volumes, schedules or power limits have not been cleared away"
	}
	if w.users.waiting > 0 {
		return "a user has had no answer"
	}
	return ""
}

// complaint says what is not as it should be, or is empty.
func (w *world) complaint() string {
	if complaint := cmp.Or(w.suspensionComplaint(), w.migrationComplaint(), w.windowComplaint(), w.profileComplaint()); complaint != "" {
		return complaint
	}
	for _, m := range w.machines {
		if complaint := w.machineComplaint(m); complaint != "" {
			return m.name + " " + complaint
		}
	}

	if complaint := w.poolComplaint(); complaint != "" {
		return complaint
	}

	for e := range w.ledger.state.Entitlements() {
		for job := range e.Jobs() {
			if complaint := (&settling{w: w, e: e, job: job}).complaint(); complaint != "" {
				return "job " + e.Name + "/" + job.Name + " " + complaint
			}
		}
	}

	for _, g := range w.shards {
		if complaint := w.schedulerComplaint(g); complaint != "" {
			return complaint
		}
	}
	return ""
}

// schedulerComplaint has a new scheduler look at everything, which finds whatever the leader's was never woken for.
// Its first look at a job that waits leaves others' machines alone, so it gets a second.
func (w *world) schedulerComplaint(g *group) string {
	fresh, now, all := scheduler.New(scheduler.Lane{}), g.leader.server.clock(), fsm.Changes{Everything: true}
	view := scheduler.View{Shard: w.ledger.shards[g], Root: w.ledger.pool, Reachable: true}
	fresh.Notice(view, all, all, now)

	for _, at := range []time.Time{now, now.Add(time.Second)} {
		if step := fresh.Next(view, at); step != (scheduler.Step{}) {
			return fmt.Sprintf("a new scheduler has the claim %+v and the plan %+v", step.Claim, step.Plan)
		}
	}
	if wake := fresh.Wake(); !wake.IsZero() {
		return fmt.Sprintf("a new scheduler wakes at %v", wake)
	}
	return ""
}

func (w *world) machineComplaint(m *machine) string {
	e, record := w.ledger.state.Machine(m.id)

	switch {
	case record == nil:
		return w.freeComplaint(m)
	case isDown(record) != m.scrapped:
		return fmt.Sprintf("is dead: %t, and counts as down: %t", m.scrapped, isDown(record))
	case record.Held:
		w.resumeIfMassive(e)
		return "is held"
	case m.scrapped:
		return ""
	case record.Restarting:
		return "is back, and still counts as leaving"
	case !reflect.DeepEqual(*record.Facts, m.facts):
		return "has facts that the shard has not learnt"
	}
	return processComplaint(m, e)
}

func (w *world) freeComplaint(m *machine) string {
	switch record := w.ledger.pool.Machines.Get(m.id); {
	case record == nil && m.scrapped:
	case record == nil && w.ledger.pool.Machines.Removed(m.id) != nil:
		return removedComplaint(m)
	case record == nil:
		return "has not joined"
	case record.Owner != "":
		return "has not reached the shard"
	case record.DownSince.IsZero() == m.scrapped:
		return fmt.Sprintf("is free, is dead: %t, and counts as down: %t", m.scrapped, !m.scrapped)
	case m.scrapped:
	case record.Restarting:
		return "is free and back, and still counts as leaving"
	case !reflect.DeepEqual(*record.Facts, m.facts):
		return "has facts that root has not learnt"
	case len(m.supervisor.runs) > 0:
		return fmt.Sprintf("is free, and keeps the run %v", m.supervisor.runs[0].Key)
	}
	return ""
}

// resumeIfMassive is the operator. After a smaller loss the hold must end by itself.
func (w *world) resumeIfMassive(e *shard.Entitlement) {
	known, dead, held := 0, 0, w.ledger.shards[w.shardNamed(w.ledger.pool.Entitlement(e.Name).Shard)]
	for _, m := range w.machines {
		if _, record := held.Machine(m.id); record != nil {
			known++
			if m.scrapped {
				dead++
			}
		}
	}

	if isMassive(dead, known) {
		w.mark(markResumed)
		w.users.resume(e.Name)
	}
}

// processComplaint compares a machine's runs with its placements.
func processComplaint(m *machine, e *shard.Entitlement) string {
	unmatched := slices.Clone(m.supervisor.runs)

	for held := range tenants(e) {
		if held.record.Placement.Machine != m.id {
			continue
		}

		reported := &held.record.Placement.Run
		key := reconcile.Key{Task: held.task, Run: structs.RunID{Placement: held.placement, Attempt: reported.Attempt}}
		r := m.supervisor.find(key)

		switch {
		case r == nil || !r.live || toldToStop(held.record):
			return fmt.Sprintf("does not run %s, which is stored as %+v", held.stay, *held.record)
		case !reflect.DeepEqual(r.spec, held.spec()) || !slices.Equal(r.ports, held.record.Placement.Ports) ||
			!slices.Equal(r.Holding.GPUs, held.record.Placement.GPUs):
			return fmt.Sprintf("runs %s with another spec, or other ports or GPUs", held.stay)
		case reported.PID != r.PID || isHealthy(held.record) != (r.serves() || len(r.spec.Checks) == 0):
			return fmt.Sprintf("has not told the truth of %s, which is stored as %+v", held.stay, *held.record)
		}
		unmatched = slices.DeleteFunc(unmatched, func(other *run) bool { return other == r })
	}

	if len(unmatched) > 0 {
		return fmt.Sprintf("keeps the run %v, which no placement calls for", unmatched[0].Key)
	}
	return ""
}
