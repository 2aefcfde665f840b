package autoscale

import (
	"fmt"
	"sort"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/structs"
)

// Tasks that cannot be placed count against their job's disruption budget, and so hold up its updates and drains.
// So the autoscaler asks for none that it can tell have no room, and takes back those that are in the way.

// placingWait is how long tasks may lack a machine before they are taken to have no room.
const placingWait = 30 * time.Second

const noMachine = "some of those that it has asked for found no machine; see `twine job explain`"

// Room says how many of so many more tasks a job may have, and why not all.
func Room(member *shard.Entitlement, job *shard.Job, more int, now time.Time) (allowed int, why string) {
	spec := &job.Newest().Spec
	switch {
	case stuck(job, now):
		return 0, noMachine
	case member.CheckGrowth(more) != nil:
		return 0, fmt.Sprintf("entitlement %s would have more tasks than any may", member.Name)
	case spec.Borrow || spec.Opportunistic:
		return more, ""
	}

	allowed = more
	for _, account := range []*shard.Entitlement{member, member.Relative(member.Owner.Name)} {
		if fit := max(0, quotaRoom(account, member, job, job.Count+allowed)-job.Count); fit < allowed {
			allowed, why = fit, fmt.Sprintf("the quota of entitlement %s has no room for them", account.Name)
		}
	}
	return allowed, why
}

// stuck reports whether tasks of the job have waited for a machine, although nothing has been asked of it for a while.
func stuck(job *shard.Job, now time.Time) bool {
	placed := 0
	for index, task := range job.Tasks() {
		if index < job.Count && task.Placed() {
			placed++
		}
	}
	return placed < job.Count && min(now.Sub(job.Rollout.StartedAt), now.Sub(job.AutoscaledAt())) > placingWait
}

// inTheWay returns how many of the job's highest tasks have never found a machine, if stops wait for its budget meanwhile.
func inTheWay(job *shard.Job, now time.Time) (count int) {
	waits := false
	for _, task := range job.Tasks() {
		waits = waits || task.Waiting() != ""
	}
	if !waits || job.CanSpare(job.Tally.Healthy) || !stuck(job, now) {
		return 0
	}

	for index := job.Count - 1; index >= *job.Newest().Spec.Autoscale.Min; index-- {
		if id, _ := job.Task(index).NewestPlacement(); id != 0 {
			break
		}
		count++
	}
	return count
}

// share is what is taken of one quota by the tasks that would not make way.
type share struct {
	used structs.Amount
	// machines are those held, room is the tasks that they could take, and largest those that one could if it were empty.
	machines, room, largest int
}

// quotaRoom returns how many tasks in all, up to so many, the account's quotas have room for if the job's
// own and all less important ones were gone. Machines that may yet be granted are taken to be like the largest that is.
func quotaRoom(account, member *shard.Entitlement, job *shard.Job, wanted int) (room int) {
	quotas, task := account.Spec.Quotas, job.Newest().Spec.Resources
	if len(quotas) == 0 {
		return wanted
	}

	for i, taken := range sharesOf(account, member, job) {
		fit := sort.Search(wanted, func(before int) bool {
			return quotas[i].Short(taken.used.Add(task.Amount().Times(before)), task.Amount()) != ""
		})
		if most := quotas[i].Machines; most != nil && !account.IsChild() && (taken.largest > 0 || taken.machines >= *most) {
			fit = min(fit, taken.room+max(0, *most-taken.machines)*taken.largest)
		}
		room += fit
	}
	return room
}

func sharesOf(account, member *shard.Entitlement, job *shard.Job) []share {
	shares, task := make([]share, len(account.Spec.Quotas)), job.Newest().Spec.Resources.Reserved()
	rank := allocator.RankOf(member, job, false)

	for machine := range account.Machines() {
		at := structs.QuotaFor(account.Spec.Quotas, machine.Facts.Topology.Region, machine.Facts.Type)
		if at < 0 || machine.Loan || machine.Down() {
			continue
		}

		taken, free := &shares[at], machine.Room.Capacity
		for _, ref := range machine.Tasks {
			relative, other := account.Relative(ref.Entitlement), account.JobOf(ref)
			tenant := other.Task(ref.Index)
			if other == job || allocator.RankOf(relative, other, relative.Borrows(tenant)) < rank {
				continue
			}
			if free = free.Sub(other.SpecOf(tenant).Resources.Reserved()); !account.IsChild() || ref.Entitlement == account.Name {
				taken.used = taken.used.Add(shard.AmountOf(other.SpecOf(tenant)))
			}
		}
		taken.machines, taken.room = taken.machines+1, taken.room+copiesIn(free, task)
		taken.largest = max(taken.largest, copiesIn(machine.Room.Capacity, task))
	}
	return shares
}

func copiesIn(free, task structs.Resources) int {
	copies := min(int64(free.CPU/max(1, task.CPU)), int64(free.Memory/max(1, task.Memory)))
	if task.GPU > 0 {
		copies = min(copies, int64(free.GPU/task.GPU))
	}
	return int(max(0, copies))
}
