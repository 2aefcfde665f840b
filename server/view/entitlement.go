package view

import (
	"fmt"
	"slices"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/promise"
	"github.com/twine/twine/structs"
)

// Entitlement is an entitlement as root and its shard together know it.
type Entitlement struct {
	Root   *root.State
	Record *root.Entitlement
	// Held is nil until the shard has adopted it.
	Held *shard.Entitlement
	// Fleet is the state of the fleet jobs, or nil. They count as its jobs, and use none of its quota.
	Fleet *shard.State
}

// Summary returns the entitlement's row in a list.
func (e Entitlement) Summary() structs.EntitlementSummary {
	record := e.Record
	summary := structs.EntitlementSummary{Name: record.Name, Parent: record.Spec.Parent, Shard: record.Shard, Promised: record.Promise}
	if e.Held == nil {
		return summary
	}

	usage := e.Held.Usage()
	summary.Used, summary.Borrowed, summary.Reclaimed = usage.Total, usage.Borrowed, usage.Reclaimed
	for _, member := range e.members() {
		summary.Jobs += member.JobCount() + e.fleetJobs(member.Name)
		for job := range member.Jobs() {
			summary.Waiting = summary.Waiting.With(waiting(member, job), job.Newest().Spec.Resources.Amount())
		}
	}

	for machine := range e.machines {
		summary.Offered = summary.Offered.Add(machine.Room.Offered())
		if amount := e.Root.Amount(machine.Facts); machine.Loan {
			summary.Loans = summary.Loans.Add(amount)
		} else {
			summary.Held = summary.Held.Add(amount)
		}
	}
	return summary
}

func (e Entitlement) fleetJobs(name string) int {
	if e.Fleet == nil || e.Fleet.Entitlement(name) == nil {
		return 0
	}
	return e.Fleet.Entitlement(name).JobCount()
}

// members returns the entitlement and its children.
func (e Entitlement) members() []*shard.Entitlement {
	if e.Held.IsChild() {
		return []*shard.Entitlement{e.Held}
	}
	return slices.Collect(e.Held.Family())
}

// machines yields those of the entitlement that are up. A child has none.
func (e Entitlement) machines(yield func(*shard.Machine) bool) {
	if e.Held == nil || e.Held.IsChild() {
		return
	}
	for machine := range e.Held.Machines() {
		if !machine.Down() && !yield(machine) {
			return
		}
	}
}

// waiting counts the job's tasks that have no machine, or one that is lost. A system job asks for none.
func waiting(entitlement *shard.Entitlement, job *shard.Job) int {
	tally := job.Tally
	if job.Stopped || job.Leaving() || job.Type() == structs.JobSystem || (tally.Running == job.Count && tally.Known == job.Count) {
		return 0
	}

	count := job.HeldCount()
	for index, task := range job.Tasks() {
		housed := task.Placed() && !entitlement.Machine(task.Placement.Machine).Loses(task)
		if job.Wants(index) && (housed || task.Outcome != "") {
			count--
		}
	}
	return count
}

// Status returns the entitlement with how each of its quotas stands.
func (e Entitlement) Status(outlook promise.Outlook) structs.EntitlementStatus {
	status := structs.EntitlementStatus{
		EntitlementSummary: e.Summary(), Spec: e.Record.Spec, Children: e.Record.Children,
		Quotas: e.quotas(), Losses: e.losses(outlook.Losses), Short: outlook.Short,
	}

	for machine := range e.Root.Machines.Recalled() {
		if machine.Recall.For == e.Record.Name {
			status.Incoming++
		}
	}
	for machine := range e.machines {
		if machine.Departing() || machine.Draining() {
			status.Outgoing++
		}
	}

	if e.Held != nil && e.Held.Closed() {
		status.Warnings = append(status.Warnings, "it is being deleted, and goes once its machines are back in the pool")
	}
	if vanished := e.vanished(); vanished != "" {
		status.Warnings = append(status.Warnings, vanished)
	}
	status.Warnings = append(status.Warnings, Shortfalls(outlook.Shortfalls)...)
	return status
}

// vanished tells of the machines that are down after a mass loss, and are still waited for. A child has its parent's.
func (e Entitlement) vanished() string {
	if e.Held == nil {
		return ""
	}

	count := 0
	for machine := range e.Held.Machines() {
		if machine.Held {
			count++
		}
	}
	if count == 0 {
		return ""
	}

	effect := "keep their tasks"
	if len(e.Record.Promise)+len(e.Held.Owner.Spec.Quotas) > 0 {
		effect += " and still use up the quota"
	}
	return fmt.Sprintf("a mass loss took down %d of the machines of %s; they %s until they return or `twine operator resume`",
		count, e.Held.Owner.Name, effect)
}

func (e Entitlement) quotas() []structs.QuotaStatus {
	promised := e.Record.Promise
	quotas := make([]structs.QuotaStatus, len(promised))
	for i, quota := range promised {
		quotas[i].Promised = quota
	}
	if e.Held == nil {
		return quotas
	}

	for machine := range e.machines {
		if at := structs.QuotaFor(promised, machine.Facts.Topology.Region, machine.Facts.Type); at >= 0 && !machine.Loan && !machine.Draining() {
			quotas[at].Held = quotas[at].Held.Add(e.Root.Amount(machine.Facts))
		}
	}

	// Without quotas of its own, it is promised its children's, and it is their use that counts.
	users := []*shard.Entitlement{e.Held}
	if len(e.Held.Spec.Quotas) == 0 {
		users = e.members()
	}
	for _, user := range users {
		for i, used := range user.Usage().ByQuota {
			own := &user.Spec.Quotas[i]
			if at := slices.IndexFunc(promised, func(q structs.Quota) bool { return q.Region == own.Region && q.Type == own.Type }); at >= 0 {
				quotas[at].Used = quotas[at].Used.Add(used)
			}
		}
	}
	return quotas
}
