package autoscale

import (
	"fmt"
	"sort"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// placingWait is how long tasks may lack a machine before more are held back.
const placingWait = 30 * time.Second

// Room says how many of so many more tasks a job may have, and why not all. Tasks that can never be
// placed would only count against its disruption budget, and so hold up its updates and drains.
func Room(member *shard.Entitlement, job *shard.Job, more int, now time.Time) (allowed int, why string) {
	waiting := job.Count
	for index, task := range job.Tasks() {
		if index < job.Count && task.Placed() {
			waiting--
		}
	}
	if waiting > 0 && min(now.Sub(job.Rollout.StartedAt), now.Sub(job.AutoscaledAt())) > placingWait {
		return 0, "some of those that it has wait for a machine; see `twine job explain`"
	}

	allowed, spec := more, &job.Newest().Spec
	if member.CheckGrowth(more) != nil {
		allowed, why = 0, fmt.Sprintf("entitlement %s would have more tasks than any may", member.Name)
	}
	if spec.Borrow || spec.Opportunistic {
		return allowed, why
	}

	for _, account := range []*shard.Entitlement{member, member.Relative(member.Owner.Name)} {
		if room := max(0, quotaRoom(account, spec.Resources, waiting+allowed)-waiting); room < allowed {
			allowed, why = room, fmt.Sprintf("the quota of entitlement %s has no room for them", account.Name)
		}
	}
	return allowed, why
}

// quotaRoom returns how many of so many tasks the account's quotas have room for.
func quotaRoom(account *shard.Entitlement, task structs.TaskResources, wanted int) (room int) {
	if len(account.Spec.Quotas) == 0 {
		return wanted
	}

	for i, used := range account.Usage().ByQuota {
		quota := &account.Spec.Quotas[i]
		fits := sort.Search(wanted, func(before int) bool {
			return quota.Short(used.Amount().Add(task.Amount().Times(before)), task.Amount()) != ""
		})
		room += min(fits, machineRoom(account, i, task.Reserved(), wanted))
	}
	return room
}

// machineRoom is for a quota that bounds the machines held. It takes those that may yet be granted to be like the largest that is.
func machineRoom(account *shard.Entitlement, at int, task structs.Resources, wanted int) (room int) {
	quotas := account.Spec.Quotas
	if quotas[at].Machines == nil || account.IsChild() {
		return wanted
	}

	left, largest := *quotas[at].Machines, 0
	for machine := range account.Machines() {
		if !machine.Loan && !machine.Down() && structs.QuotaFor(quotas, machine.Facts.Topology.Region, machine.Facts.Type) == at {
			left, largest = left-1, max(largest, copiesIn(machine.Room.Capacity, task))
			room += copiesIn(machine.Room.Capacity.Sub(machine.Room.Used), task)
		}
	}
	if left > 0 && largest == 0 {
		return wanted
	}
	return room + max(0, left)*largest
}

func copiesIn(free, task structs.Resources) int {
	copies := min(int64(free.CPU/max(1, task.CPU)), int64(free.Memory/max(1, task.Memory)))
	if task.GPU > 0 {
		copies = min(copies, int64(free.GPU/task.GPU))
	}
	return int(max(0, copies))
}

// StartUp returns how long a new task of the job takes from its placement until it is useful: what its file
// says, what its slowest task took, or what its quickest would take after a switch to its profile. Root's state may be nil.
func StartUp(pool *root.State, member *shard.Entitlement, job *shard.Job) time.Duration {
	spec := &job.Newest().Spec
	var switching, quickest, slowest time.Duration
	if pool != nil {
		if profile := pool.Profile(member.Owner.Spec.Profile); profile != nil {
			switching = profile.SwitchTimes().P90.Std()
		}
	}

	for _, task := range job.Tasks() {
		// One that took longer than a rollout would wait has been healthy before.
		took := task.Placement.HealthySince.Sub(task.PlacedAt())
		if task.Healthy() && task.Placement.Run.Attempt == 0 && took > 0 && took <= spec.Update.Deadline.Std()+switching {
			if slowest = max(slowest, took); quickest == 0 || took < quickest {
				quickest = took
			}
		}
	}
	return min(max(spec.Autoscale.StartUp.Std(), slowest, quickest+switching), structs.MaxStartUp.Std()).Round(time.Second)
}
