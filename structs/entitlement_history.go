package structs

import "time"

// EntitlementHistory is how many machines an entitlement has held, as far back as the server that answers remembers.
type EntitlementHistory struct {
	// Samples are oldest first. Each holds until the next, and the last until now.
	Samples []HoldingSample `json:"samples"`
}

// HoldingSample counts an entitlement's machines from one moment on.
type HoldingSample struct {
	// Time is from when the entitlement had so many Held within its quotas, and so many Loans.
	Time  time.Time `json:"time"`
	Held  int       `json:"held"`
	Loans int       `json:"loans"`
}
