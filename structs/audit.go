package structs

import "time"

// The outcomes in the audit log, beside the error codes.
const (
	AuditOK = "ok"
	// AuditUnknown is for a request during which its server died.
	AuditUnknown = "unknown"
)

// AuditRecovery is the action of making an admin token from a server's disk, which is no route.
const AuditRecovery = "recoverAdmin"

// AuditEntry is one request that changed or entered something, or was refused.
type AuditEntry struct {
	// Time is when the entry was recorded.
	Time time.Time `json:"time"`
	// Server is the one that was asked.
	Server string `json:"server"`
	// Token is the token's name. It is empty if the caller was not known.
	Token string `json:"token,omitempty"`
	// User is set for the token of a sign-in.
	User string `json:"user,omitempty"`
	Role Role   `json:"role,omitempty"`
	// From is the caller's IP address.
	From string `json:"from,omitempty"`
	// Action is the route's operation id, such as "scaleJob".
	Action string `json:"action"`
	// Targets name what it was about, such as "default/web". A request with very many has several entries.
	Targets []string `json:"targets,omitempty"`
	// Detail is for people. It never holds a job's spec, a command's arguments or a secret.
	Detail string `json:"detail,omitempty"`
	// Outcome is AuditOK, AuditUnknown or an error's Code.
	Outcome string `json:"outcome"`
	// Omitted counts the refusals before this one that came too fast to be recorded.
	Omitted int `json:"omitted,omitempty"`
}

// AuditQuery picks entries. Empty fields match all.
type AuditQuery struct {
	// Who is a token's name, or a user's.
	Who    string
	Action string
	// Target is a whole target, or the part of one before a "/", such as an entitlement.
	Target  string
	Outcome string
	// Since is inclusive, and Until is not.
	Since, Until time.Time
}

// AuditPage is a page of the audit log, newest first.
type AuditPage struct {
	Entries []AuditEntry `json:"entries"`
	// Unreached are the servers that did not answer, whose newest entries may be missing.
	Unreached []string `json:"unreached,omitempty"`
}
