package structs

// MoveJobRequest rolls a job into another entitlement.
type MoveJobRequest struct {
	// To is the entitlement to move it to.
	To string `json:"to"`
	// Force goes on even if the job would not fit there.
	Force bool `json:"force,omitempty"`
}

// JobMove is a move that is under way. The job is then in both entitlements, and each describes the tasks that it holds.
type JobMove struct {
	// From is the entitlement that it leaves, and To the one that it goes to.
	From string `json:"from"`
	To   string `json:"to"`
	// Count is the size of the whole job, and Moved counts the tasks that have changed hands.
	Count int `json:"count"`
	Moved int `json:"moved"`
}
