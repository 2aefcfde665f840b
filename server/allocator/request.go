package allocator

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

func (a *Allocator) request(job *shard.Job, version *shard.Version, indexes []int) *fleet.Request {
	member := a.member(job)
	request := newRequest(member, job, version, a.planned)
	if len(version.Spec.Near) > 0 {
		// Room that is only kept for a job is nothing to be near.
		placed := newRequest(member, job, version, a.adopted).Others
		for _, near := range version.Spec.Near {
			request.Others[near.Job] = placed[near.Job]
		}
	}
	request.Policy = a.mirror.policy(cmp.Or(member.Spec.Policy, a.Owner.Spec.Policy))
	request.Clash = a.clashesOf(job)
	request.Tasks = make([]fleet.Task, len(indexes))

	for i, index := range indexes {
		task := job.Task(index)
		request.Tasks[i] = fleet.Task{Seed: seed(job, index), Leaves: task.Placement.Machine}
		if task.Last != nil && task.Last.Failed {
			request.Tasks[i].Avoid = task.Last.Machine
		}
	}
	if a.outgoing != nil {
		leaveOut(request, a.outgoing.task.Placement.Machine)
		for i := range request.Tasks {
			request.Tasks[i].Leaves = ""
		}
	}
	return request
}

func newRequest(member *shard.Entitlement, job *shard.Job, version *shard.Version, planned map[structs.JobID][]string) *fleet.Request {
	machinesOf := func(name string) []string {
		var ids []string
		if job := member.Job(name); job != nil {
			for _, task := range job.Tasks() {
				if task.Placed() {
					ids = append(ids, task.Placement.Machine)
				}
			}
		}
		return append(ids, planned[structs.JobID{Entitlement: member.Name, Name: name}]...)
	}

	rules := version.Spec.Placement
	request := &fleet.Request{Spec: &version.Spec.TaskSpec, Placement: rules, Placed: machinesOf(job.Name), Others: map[string][]string{}}
	for _, list := range [][]structs.Affinity{rules.Near, rules.Apart} {
		for _, affinity := range list {
			request.Others[affinity.Job] = machinesOf(affinity.Job)
		}
	}
	return request
}

// leaveOut takes one of the job's tasks on a machine out of a request, so that its place in the spread counts as free.
func leaveOut(request *fleet.Request, machine string) {
	if at := slices.Index(request.Placed, machine); at >= 0 {
		request.Placed = slices.Delete(request.Placed, at, at+1)
	}
}

// seed differs for each placement. So ports are not reused at once, and a task that
// found its port taken by some other program gets a different one the next time.
func seed(job *shard.Job, index int) uint64 {
	after, _ := job.Task(index).NewestPlacement()
	return rand.NewPCG(max(job.ID, after), uint64(index)).Uint64()
}
