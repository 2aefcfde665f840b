package structs

import (
	"cmp"
	"time"
)

// Shard is a Raft group that owns some entitlements, with their jobs and tasks.
type Shard struct {
	Name string `json:"name"`
	// Leader is a server's name, or empty while there is none. Servers are those that vote.
	Leader  string   `json:"leader"`
	Servers []string `json:"servers"`
	// Entitlements are the names of those that it owns.
	Entitlements []string `json:"entitlements"`
	// Away are those of Servers that gossip misses.
	Away []string `json:"away,omitempty"`
	// Migrations are those of its entitlements that are under way.
	Migrations []Migration `json:"migrations,omitempty"`

	// Replicas is how many servers are to vote, and Region where they are to be.
	Replicas int    `json:"replicas"`
	Region   string `json:"region,omitempty"`
	// Ready says that it has its servers, and can be given entitlements.
	Ready bool `json:"ready"`

	// Machines, Jobs and Tasks are its load.
	Machines int `json:"machines"`
	Jobs     int `json:"jobs"`
	Tasks    int `json:"tasks"`
	// Suggested is a migration away from it that would even the load out.
	Suggested *SuggestedMigration `json:"suggested,omitempty"`
}

// SuggestedMigration names an entitlement, and the shard that it could go to.
type SuggestedMigration struct {
	Entitlement string `json:"entitlement"`
	// To is the shard.
	To string `json:"to"`
}

// CreateShardRequest makes an empty shard.
type CreateShardRequest struct {
	Name string `json:"name"`
	// Replicas is 3 or 5. With fewer servers, all of them vote.
	Replicas int `json:"replicas,omitempty"`
	// Region, if set, has it on the servers of that region, for the entitlements that live only there.
	Region string `json:"region,omitempty"`
}

// WithDefaults returns the request with each unset field that has a default filled in.
func (r CreateShardRequest) WithDefaults() CreateShardRequest {
	r.Replicas = cmp.Or(r.Replicas, 3)
	return r
}

// Validate returns what is wrong with a request that has its defaults, or nil.
func (r *CreateShardRequest) Validate() error {
	var p problems
	p.add("name", ValidateName("shard", r.Name))
	if r.Replicas != 3 && r.Replicas != 5 {
		p.invalid("replicas", "is %d, not 3 or 5", r.Replicas)
	}
	if r.Region != "" {
		p.add("region", validateHostName("region", r.Region, MaxNameLength))
	}
	return p.first()
}

// Region returns the one region that all of an entitlement's quotas are for, or "".
func (e *Entitlement) Region() (region string) {
	for i, quota := range e.Quotas {
		if i > 0 && quota.Region != region {
			return ""
		}
		region = quota.Region
	}
	return region
}

// MigrateEntitlementRequest moves an entitlement, with its children, to a shard. Naming the one that it is in calls a migration off.
type MigrateEntitlementRequest struct {
	Shard string `json:"shard"`
}

// MigrationState says how far a migration has come.
type MigrationState string

// The phases of a migration.
const (
	// MigrationCopying leaves the entitlement working as usual.
	MigrationCopying MigrationState = "copying"
	// MigrationFrozen has its writes wait while the rest is copied, and until the shard that it ends in has taken it up.
	MigrationFrozen MigrationState = "frozen"
)

// Migration says where an entitlement is, and how it stands with a move to another shard.
type Migration struct {
	Entitlement string `json:"entitlement"`
	Shard       string `json:"shard"`

	// State is empty when none is under way. To and StartedAt are set until root has decided how it ends.
	State     MigrationState `json:"state,omitempty"`
	To        string         `json:"to,omitempty"`
	StartedAt time.Time      `json:"started_at,omitzero"`
	// Chunks counts the parts of the copy that have arrived. Each has about a hundred tasks or machines.
	Chunks int `json:"chunks,omitempty"`
	// Setback says why the last one left it where it was.
	Setback string `json:"setback,omitempty"`
	// Warnings are only in the answer to a request, such as that the shard which it names is for another region.
	Warnings []string `json:"warnings,omitempty"`
}
