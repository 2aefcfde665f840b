package view

import (
	"fmt"
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// remedies lists the changes that would let a task of the version run, or help a gang to.
func (v *jobView) remedies(version *shard.Version, survey structs.Survey) (all []string) {
	if survey.Machines == 0 || v.victims() > 0 {
		return nil
	}
	if survey.Fit > 0 {
		room, waiting := v.gangRoom(version)
		if room == waiting {
			return nil
		}
		all = append(all, "take gang off, so that tasks start as they find room")
		if room > 0 && waiting == v.job.Count {
			all = append(all, fmt.Sprintf("lower count to %d", room))
		}
	}

	offered := map[string]bool{}
	for _, obstacle := range survey.Obstacles {
		if obstacle.Remedy != "" && !slices.Contains(all, obstacle.Remedy) {
			all, offered[obstacle.Test] = append(all, obstacle.Remedy), true
		}
	}
	if v.job.Type() == structs.JobSystem {
		return all
	}
	if v.job.Opportunistic() {
		return append(all, v.offerRemedy())
	}

	forTask, forMachine := v.quotaLeft(version)
	if survey.Fit == 0 && forTask && !forMachine && v.scattered(version, survey) {
		all = append(all, v.gatherRoom())
	}

	switch {
	case survey.Fit > 0 && v.entitlement.Bounded() && !offered["quota"]:
		all = append(all, "raise the quota, or add machines that pass every test, whichever is short")
	case forTask && forMachine && offered["power"]:
		all = append(all, "add a machine that passes every test, outside the power domains that are full")
	case forTask && forMachine && !offered["owner"]:
		all = append(all, "add a machine that passes every test")
	case (!forTask || !forMachine) && !offered["quota"]:
		all = append(all, "raise the quota, and have a free machine that passes every test")
	}
	return all
}

// quotaLeft reports whether the quotas admit, anywhere, one more task of the version, and one more machine.
func (v *jobView) quotaLeft(version *shard.Version) (forTask, forMachine bool) {
	member := v.entitlement
	if v.job.Newest().Spec.Borrow || v.pool == nil || v.pool.Entitlement(member.Owner.Name) == nil {
		return true, true
	}

	var ledger shard.Ledger
	return ledger.OpenIn(member, "", shard.AmountOf(&version.Spec.TaskSpec)),
		!member.BarsLoan(true) || v.pool.Headroom(member.Owner.Name).OpenIn("")
}

// scattered reports whether the machines that are held have room for a task together, and one would if it were empty.
func (v *jobView) scattered(version *shard.Version, survey structs.Survey) bool {
	lacksRoom := func(o structs.Obstacle) bool { return o.Test == "cpu" || o.Test == "memory" || o.Test == "gpu" }
	if !slices.ContainsFunc(survey.Obstacles, lacksRoom) {
		return false
	}

	var free structs.Resources
	wanted, largeEnough := version.Spec.Resources.Reserved(), false
	for machine := range v.entitlement.Machines() {
		if room := &machine.Room; !room.Down && !v.entitlement.BarsLoan(machine.Loan) {
			free = free.Add(room.Capacity.Sub(room.Used))
			largeEnough = largeEnough || wanted.Exceeds(room.Capacity) == ""
		}
	}
	return largeEnough && wanted.Exceeds(free) == ""
}

func (v *jobView) gatherRoom() string {
	const cause = "the machines that are held have the room only in pieces: "
	pack := fmt.Sprintf(`set policy = "pack" on %s and restart the jobs that are spread over them`, v.entitlement.Name)
	if v.entitlement.Priority(v.job) < v.entitlement.MaxPriority() {
		return cause + "give the job a higher priority than the tasks there, or " + pack
	}
	return cause + pack
}

// offerRemedy is the last resort for an opportunistic job that waits.
func (v *jobView) offerRemedy() string {
	owner := v.entitlement.Owner
	if owner.Spec.Reclaim == nil {
		return "add `reclaim {}` to entitlement " + owner.Name
	}
	return fmt.Sprintf("wait until the tasks of %s leave more unused (each offers nothing for its first %s, "+
		"less for a while after a peak, and a machine nothing for 30s after an eviction), "+
		"or run the job under another name without opportunistic", owner.Name, owner.Spec.Reclaim.Observe)
}
