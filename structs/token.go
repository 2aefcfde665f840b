package structs

import (
	"cmp"
	"slices"
	"time"
)

// Role says what an API token may do. Each includes the ones before it.
type Role string

// The roles.
const (
	// RoleMetrics reads only what Prometheus needs: metrics, and the targets to scrape.
	RoleMetrics Role = "metrics"
	// RoleViewer reads all but tokens and the audit log.
	RoleViewer Role = "viewer"
	// RoleDeployer also submits and changes jobs.
	RoleDeployer Role = "deployer"
	// RoleOperator also overrules controllers and budgets.
	RoleOperator Role = "operator"
	// RoleAdmin may do everything.
	RoleAdmin Role = "admin"
)

var rankedRoles = []Role{RoleMetrics, RoleViewer, RoleDeployer, RoleOperator, RoleAdmin}

// Roles returns them all, the least first.
func Roles() []Role { return slices.Clone(rankedRoles) }

// Includes reports whether the role may do all that other may. An unknown role includes none but itself.
func (r Role) Includes(other Role) bool {
	rank := slices.Index(rankedRoles, other)
	return r == other || (rank >= 0 && slices.Index(rankedRoles, r) > rank)
}

// Scope lists the entitlements that a token reaches, without their children. Nil is the whole cluster.
type Scope []string

// Covers reports whether the entitlement is within the scope.
func (s Scope) Covers(entitlement string) bool { return s == nil || slices.Contains(s, entitlement) }

// Sorted returns the scope in order, with each entitlement once.
func (s Scope) Sorted() Scope {
	sorted := slices.Clone(s)
	slices.Sort(sorted)
	return slices.Compact(sorted)
}

// Identity is the holder of an API token.
type Identity struct {
	// ID tells a stored token from an earlier one of the same name. It stays on the server.
	ID string `json:"-"`
	// Token is the token's name, never its secret.
	Token string `json:"token"`
	Role  Role   `json:"role"`
	Scope Scope  `json:"scope,omitempty"`
	// User is set for the token of a sign-in.
	User      string      `json:"user,omitempty"`
	ExpiresAt time.Time   `json:"expires_at,omitzero"`
	Limits    TokenLimits `json:"limits,omitzero"`
	// Task and Run are set for the token of a run, which ends with it.
	Task TaskID `json:"task,omitzero"`
	Run  RunID  `json:"run,omitzero"`
}

// APIIdentity gives each run of a job's tasks a token for the job's entitlement.
type APIIdentity struct {
	// Role is that of each run's token: "viewer", "deployer" or "operator".
	Role Role `json:"role,omitempty"`
}

func (i *APIIdentity) withDefaults() *APIIdentity {
	if i == nil {
		return nil
	}
	return &APIIdentity{Role: cmp.Or(i.Role, RoleViewer)}
}

func (i *APIIdentity) validate(p *problems) {
	if i != nil {
		checkChoice(p, "api_identity.role", i.Role, RoleViewer, RoleDeployer, RoleOperator)
	}
}
