package structs

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// DefaultEntitlement exists from a cluster's start, and holds the jobs that name no other.
const DefaultEntitlement = "default"

// The defaults of an entitlement's fields.
const (
	DefaultIdleTimeout    = Duration(25 * time.Second)
	DefaultRecallDeadline = Duration(10 * time.Minute)
)

// BufferMSB asks that a promise hold even after the loss of any one MSB.
const BufferMSB = "msb"

// maxSpareMachines is the most that an entitlement may keep ahead of demand.
const maxSpareMachines = 10_000

// Entitlement is a promise of capacity from the shared pool.
type Entitlement struct {
	Name string `json:"name"`
	// Parent makes this a child: a quota on the parent's machines, with none of its own.
	Parent string `json:"parent,omitempty"`
	// Quotas are both a guarantee and a ceiling. With none, it uses any idle capacity, and gives that back when an owner needs it.
	Quotas []Quota `json:"quotas,omitempty"`
	// Datacenters, if any, are the only ones that its tasks run in. Each is "NAME" or "REGION/NAME".
	Datacenters []string `json:"datacenters,omitempty"`
	// Buffer is empty or BufferMSB.
	Buffer string `json:"buffer,omitempty"`
	// MaxPriority is the highest priority that its jobs may have.
	MaxPriority *int `json:"max_priority,omitempty"`
	// MaxDelay is the longest that any of its jobs' controllers may refuse a stop.
	MaxDelay *Duration `json:"max_delay,omitempty"`
	// ControlURLs are those that a job's task_control may name when no admin submits it.
	ControlURLs []string `json:"control_urls,omitempty"`
	// Allow is how its jobs may reach into their machines when no admin submits them. Unset, only "default" has any:
	// host commands, and delegate.
	Allow *[]HostAccess `json:"allow,omitempty"`
	// Policy is "default", "pack", "spread" or a cost expression. Unset, a child has its parent's.
	Policy string `json:"policy,omitempty"`
	// Rebalance says what the rebalancer does with its tasks. A child has its parent's.
	Rebalance RebalanceMode `json:"rebalance,omitempty"`
	// Reclaim, if set, offers what its tasks reserve and do not use. A child has its parent's.
	Reclaim *Reclaim `json:"reclaim,omitempty"`

	// Profile names the settings that its machines get. A child has its parent's.
	Profile string `json:"profile,omitempty"`
	Warm    Warm   `json:"warm,omitzero"`

	// IdleTimeout is how long it keeps a machine that has no task, if nobody else waits. A child has none.
	IdleTimeout *Duration `json:"idle_timeout,omitempty"`
	// SpareMachines is how many idle machines it takes and keeps ahead of demand, within its quotas.
	SpareMachines int `json:"spare_machines,omitempty"`
	// RecallDeadline is how long its tasks wait for others to make way within their budgets.
	RecallDeadline *Duration `json:"recall_deadline,omitempty"`
}

// WithDefaults returns the entitlement with each unset field that applies to it filled in.
func (e Entitlement) WithDefaults() Entitlement {
	e.MaxPriority = cmp.Or(e.MaxPriority, new(MaxPriority))
	e.MaxDelay = cmp.Or(e.MaxDelay, new(DefaultDelayCeiling))
	e.RecallDeadline = cmp.Or(e.RecallDeadline, new(DefaultRecallDeadline))
	e.Reclaim = e.Reclaim.withDefaults()
	if e.Parent == "" {
		e.IdleTimeout = cmp.Or(e.IdleTimeout, new(DefaultIdleTimeout))
	}
	return e
}

// Pins reports whether the entitlement's tasks may run in the datacenter.
func (e *Entitlement) Pins(region, datacenter string) bool {
	return len(e.Datacenters) == 0 || slices.ContainsFunc(e.Datacenters, func(pin string) bool {
		pinned, name, qualified := strings.Cut(pin, "/")
		return pin == datacenter || (qualified && pinned == region && name == datacenter)
	})
}

// ApplyEntitlementsRequest creates or replaces entitlements and machine types, all or none.
type ApplyEntitlementsRequest struct {
	Entitlements []Entitlement `json:"entitlements,omitempty"`
	MachineTypes []MachineType `json:"machine_types,omitempty"`

	// Overbook accepts promises that the fleet cannot keep.
	Overbook bool `json:"overbook,omitempty"`
	// Shrink accepts that running tasks will be stopped.
	Shrink bool `json:"shrink,omitempty"`
	// DryRun asks for the answer, or the refusal, and changes nothing.
	DryRun bool `json:"dry_run,omitempty"`
}

// The confirmations of an ApplyRequest. Each is the Field of the CodeConflict that refuses a request for lack of it.
const (
	ConfirmOverbook = "overbook"
	ConfirmShrink   = "shrink"
)

// ApplyEntitlementsResponse has a change for each entitlement and machine type of the request, in its order.
type ApplyEntitlementsResponse struct {
	Entitlements []Applied `json:"entitlements"`
	MachineTypes []Applied `json:"machine_types"`
	// Changes has, by name, the fields that differ in each entitlement that is updated.
	Changes  map[string][]FieldChange `json:"changes,omitempty"`
	Warnings []string                 `json:"warnings,omitempty"`
}

// Applied says what a request did to one named thing.
type Applied struct {
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"`
}
