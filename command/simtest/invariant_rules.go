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
		planned := whereabouts{}
		for _, plan := range p.plan.Jobs {
			e, job := p.state.Job(plan.Job)
			v.checkMoves(p.pool, e, job, plan)

			for _, placing := range plan.Place {
				spec, machine := &job.Version(placing.Version).Spec, e.Machine(placing.Machine)
				if machine == nil {
					machine = vacant(p.pool.Machines.Get(placing.Machine))
				}
				if typeOf(job) == structs.JobSystem {
					spec = newestOf(job)
				}

				where := whereaboutsIn(e, job.Task(placing.Index))
				for name, machines := range planned {
					where[name] = append(where[name], machines...)
				}
				if rule := where.barred(machine, spec); rule != "" {
					v.fail("task %d of %s is planned on %s, against its %s", placing.Index, job.Name, machine.Name, rule)
				}

				v.markIf(slices.ContainsFunc(spec.Near, func(a structs.Affinity) bool { return a.Required }), markPlacedNear)
				planned[job.Name] = append(planned[job.Name], machine)
			}
		}
	})
}

func (v invariant) checkMoves(pool *root.State, e *shard.Entitlement, job *shard.Job, plan shard.JobPlan) {
	for _, target := range plan.Start {
		task := job.Task(target.Index)

		switch {
		case plannedCause(job, plan, target) != structs.CauseRequire:
		case meets(e.Machine(task.Placement.Machine), newestOf(job)):
			v.fail("task %d of %s is to leave a machine that meets require", target.Index, job.Name)
		case typeOf(job) != structs.JobSystem && !mayFindPlace(pool, e, job):
			v.fail("task %d of %s is to leave its machine, and no other would take it", target.Index, job.Name)
		default:
			v.mark(markLeavesMachine)
		}
	}
}

// plannedCause returns the cause for which a plan stops a task.
func plannedCause(job *shard.Job, plan shard.JobPlan, target shard.Target) structs.Cause {
	if at := slices.IndexFunc(plan.Queue, func(q shard.Queuing) bool { return q.Target == target }); at >= 0 {
		return plan.Queue[at].Cause
	}
	return job.Task(target.Index).Operation.Cause
}

// mayFindPlace counts the room of the job's own tasks as free, because some of them may be on their way out.
func mayFindPlace(pool *root.State, e *shard.Entitlement, job *shard.Job) bool {
	return slices.ContainsFunc(withinReach(pool, e), func(m *shard.Machine) bool {
		spec := newestOf(job)
		return !isDown(m) && meets(m, spec) && (m.TasksOf(e.Name, job.Name) > 0 || hasRoom(e, m, &spec.TaskSpec, nil))
	})
}
