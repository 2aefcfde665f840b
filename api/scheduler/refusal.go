package scheduler

import (
	"maps"
	"time"

	"github.com/twine/twine/structs"
)

// refusalLasts is how long a conflict keeps a job off a machine.
const refusalLasts = 3 * time.Second

// refusals has the ends of the conflicts whose causes the copy does not show. Without them a scheduler
// would choose the same machine in every round. The zero value is ready.
type refusals map[refusal]time.Time

// refusal is of a job on one machine, on those that count against one quota, or with only the job everywhere.
type refusal struct {
	job, machine        string
	region, machineType string
}

func quotaOf(job string, machine *Machine) refusal {
	return refusal{job: job, region: machine.Facts.Topology.Region, machineType: machine.Facts.Type}
}

func (r *refusals) note(conflict structs.Conflict, machine *Machine, now time.Time) {
	key := refusal{job: conflict.Job, machine: machine.Name}
	switch conflict.Cause {
	case structs.ConflictTask, structs.ConflictRoom, structs.ConflictTogether:
		return
	case structs.ConflictForbidden:
		key.machine = ""
	case structs.ConflictQuota:
		// A free machine may lack only the quota of machines, which says nothing of those that are held.
		if machine.Entitlement != "" {
			key = quotaOf(conflict.Job, machine)
		}
	default:
	}
	r.add(key, now)
}

func (r *refusals) add(key refusal, now time.Time) {
	if *r == nil {
		*r = refusals{}
	}
	(*r)[key] = now.Add(refusalLasts)
}

func (r *refusals) bar(job string, machine *Machine) bool {
	ends := *r
	if len(ends) == 0 {
		return false
	}
	return !ends[refusal{job: job, machine: machine.Name}].IsZero() ||
		!ends[refusal{job: job}].IsZero() || !ends[quotaOf(job, machine)].IsZero()
}

func (r *refusals) expire(now time.Time) {
	maps.DeleteFunc(*r, func(_ refusal, until time.Time) bool { return !until.After(now) })
}
