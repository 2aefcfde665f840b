package structs

// SubmitJobsRequest creates or updates jobs together.
type SubmitJobsRequest struct {
	Jobs []Job `json:"jobs"`
}

// SubmitJobsResponse has one change for each submitted job, in the same order.
type SubmitJobsResponse struct {
	Jobs []JobChange `json:"jobs"`
}

// ScaleJobRequest sets a job's size.
type ScaleJobRequest struct {
	// Count is the new number of tasks. It must be given.
	Count *int `json:"count"`
}

// RestartJobRequest restarts the tasks with the given indexes, or all of them.
type RestartJobRequest struct {
	// Indexes is empty for all tasks.
	Indexes []int `json:"indexes,omitempty"`
}

// Outcome says what a write did to a job.
type Outcome string

// The outcomes.
const (
	OutcomeCreated   Outcome = "created"
	OutcomeUpdated   Outcome = "updated"
	OutcomeUnchanged Outcome = "unchanged"
)

// JobChange is the answer to a committed write to a job.
type JobChange struct {
	JobID

	Outcome Outcome `json:"outcome"`
	// Version is the job's newest, and Count its size.
	Version int `json:"version"`
	Count   int `json:"count"`
	// CopyOf is the version that a revert goes back to.
	CopyOf int `json:"copy_of,omitempty"`
	// Revision is the Rollout that carries the change out.
	Revision int      `json:"revision"`
	Warnings []string `json:"warnings,omitempty"`
}
