package structs

import "math"

// EntitlementSummary is an entitlement's row in a list. A parent's figures include its children's.
type EntitlementSummary struct {
	Name string `json:"name"`
	// Parent is set for a child.
	Parent string `json:"parent,omitempty"`
	Shard  string `json:"shard"`
	// Jobs counts its jobs.
	Jobs int `json:"jobs"`

	// Promised are its quotas.
	Promised []Quota `json:"promised"`
	// Held is the machines that it has within its quotas, and Loans those that may be recalled. A child has neither.
	Held  Amount `json:"held"`
	Loans Amount `json:"loans"`

	// Used is what its tasks reserve, and Borrowed the part of that which is beyond its quotas.
	Used     Demand `json:"used"`
	Borrowed Demand `json:"borrowed"`
	// Waiting is what its tasks that have no machine ask for.
	Waiting Demand `json:"waiting"`
	// Offered is what its machines offer to opportunistic tasks, and Reclaimed what those have asked for. Used leaves them out.
	Offered   Slack  `json:"offered,omitzero"`
	Reclaimed Demand `json:"reclaimed,omitzero"`
}

// Demand is some tasks, and what they reserve together.
type Demand struct {
	// Tasks is how many there are.
	Tasks  int   `json:"tasks"`
	CPU    CPU   `json:"cpu"`
	Memory Bytes `json:"memory"`
	GPU    GPU   `json:"gpu"`
	Power  Watts `json:"power"`
}

// Amount returns what the tasks count for against a quota.
func (d Demand) Amount() Amount {
	return Amount{CPU: d.CPU, Memory: d.Memory, GPU: d.GPU, Power: d.Power}
}

// Add returns the sum of d and other.
func (d Demand) Add(other Demand) Demand {
	return Demand{d.Tasks + other.Tasks, d.CPU + other.CPU, d.Memory + other.Memory, d.GPU + other.GPU, d.Power + other.Power}
}

// With returns d with so many more tasks that each reserve so much.
func (d Demand) With(tasks int, each Amount) Demand {
	// Tasks that wait are bounded by no machine, and may together ask for more bytes than can be counted.
	memory := Bytes(math.MaxInt64)
	if tasks <= 0 || each.Memory <= (memory-max(0, d.Memory))/Bytes(tasks) {
		memory = d.Memory + each.Memory*Bytes(tasks)
	}
	return Demand{d.Tasks + tasks, d.CPU + each.CPU*CPU(tasks), memory, d.GPU + each.GPU*GPU(tasks), d.Power + each.Power*Watts(tasks)}
}

// EntitlementStatus is an entitlement with how each of its quotas stands.
type EntitlementStatus struct {
	EntitlementSummary

	Spec Entitlement `json:"spec"`
	// Children are the names of the entitlements that have it as their parent.
	Children []string      `json:"children"`
	Quotas   []QuotaStatus `json:"quotas"`
	// Incoming counts the machines that are being recalled for it, and Outgoing those that it is giving back.
	Incoming int `json:"incoming"`
	Outgoing int `json:"outgoing"`
	// Short says that the machines which are up cannot keep its promise, or a child's parent's, even with no loss.
	Short bool `json:"short,omitempty"`
	// Losses has the regions, datacenters and MSBs whose loss would cost it something, the worst first.
	Losses []DomainLoss `json:"losses"`
	// Migration is the one that is under way, if any. A child has its parent's.
	Migration *Migration `json:"migration,omitempty"`
	// Warnings say, for one, that the fleet cannot keep its promise.
	Warnings []string `json:"warnings,omitempty"`
}

// QuotaStatus is one quota against what counts towards it.
type QuotaStatus struct {
	Promised Quota `json:"promised"`
	// Held is the machines that count against the quota, and Used the tasks.
	Held Amount `json:"held"`
	Used Demand `json:"used"`
}

// DomainLoss says what the loss of one fault domain would do to an entitlement.
type DomainLoss struct {
	// Level is "region", "datacenter" or "msb".
	Level Level `json:"level"`
	// Domain is its path, such as "us-east/dc1/msb1".
	Domain string `json:"domain"`
	// Machines and Tasks count the entitlement's that are in it.
	Machines int `json:"machines"`
	Tasks    int `json:"tasks"`
	// Shortfall says which of its quotas the rest of the fleet could not cover, or is empty. A child has its parent's.
	Shortfall string `json:"shortfall,omitempty"`
}
