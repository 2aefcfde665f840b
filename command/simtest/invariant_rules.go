package simtest

import (
	"slices"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

var (
	markLeavesMachine = newMark("a task leaves a machine that no longer meets require")
	markPlacedNear    = newMark("a task is placed near a job that it requires")
)

// watchRules checks each plan against the state that it was made for: it breaks no hard rule, and
// stops a task for require only if its machine does not meet that and another would take it.
func watchRules(v invariant) {
	v.on.planned.add(func(p planning) {
		planned := map[structs.JobID][]*shard.Machine{}
		for _, plan := range p.plan.Jobs {
			e, job := p.state.Job(plan.Job)
			v.checkMoves(p.pool, e, job, plan)

			for _, placing := range plan.Place {
				spec, machine := &job.Version(placing.Version).Spec, e.Machine(placing.Machine)
				if record := p.pool.Machines.Get(placing.Machine); machine == nil && record == nil {
					continue // Its removal has not been noticed yet, and root refuses the claim.
				} else if machine == nil {
					machine = vacant(record)
				}
				if typeOf(job) == structs.JobSystem {
					spec = newestOf(job)
				}

				where := whereaboutsIn(e, job.Task(placing.Index))
				for id, machines := range planned {
					if id.Entitlement == e.Name {
						where[id.Name] = append(where[id.Name], machines...)
					}
				}
				if task := job.Task(placing.Index); isParked(task) && task.Placement.Machine == machine.ID && meets(machine, spec) {
					continue // It never left, and the rules between tasks hold only as one arrives.
				}
				homed := comesHome(e, job, placing.Index) && len(spec.Volumes) > 0
				if rule := where.barred(machine, spec); rule != "" && !homed {
					v.fail("task %d of %s is planned on %s, against its %s", placing.Index, job.Name, machine.Name, rule)
				}

				v.markIf(slices.ContainsFunc(spec.Near, func(a structs.Affinity) bool { return a.Required }), markPlacedNear)
				planned[plan.Job] = append(planned[plan.Job], machine)
			}
		}
	})
}

func (v invariant) checkMoves(pool *root.State, e *shard.Entitlement, job *shard.Job, plan shard.JobPlan) {
	for _, target := range plan.Start {
		task := job.Task(target.Index)

		switch {
		case plannedOperation(job, plan, target).Cause != structs.CauseRequire:
		case meets(e.Machine(task.Placement.Machine), newestOf(job)):
			v.fail("task %d of %s is to leave a machine that meets require", target.Index, job.Name)
		case typeOf(job) != structs.JobSystem && !mayFindPlace(pool, e, job):
			v.fail("task %d of %s is to leave its machine, and no other would take it", target.Index, job.Name)
		default:
			v.mark(markLeavesMachine)
		}
	}
}

// plannedOperation returns the operation by which a plan stops a task.
func plannedOperation(job *shard.Job, plan shard.JobPlan, target shard.Target) shard.Operation {
	if at := slices.IndexFunc(plan.Queue, func(q shard.Queuing) bool { return q.Target == target }); at >= 0 {
		return shard.Operation{Cause: plan.Queue[at].Cause, For: plan.Queue[at].For}
	}
	return *job.Task(target.Index).Operation
}

// mayFindPlace counts the room and quota of the job's own tasks as free, because some of them may be on their way out.
func mayFindPlace(pool *root.State, e *shard.Entitlement, job *shard.Job) bool {
	p, spec := newProspect(pool, e, job, nil).without(func(held holder) bool { return held.job == job }), newestOf(job)
	return slices.ContainsFunc(p.withinReach(), func(m *shard.Machine) bool { return meets(m, spec) && p.hasRoom(m, spec) })
}
