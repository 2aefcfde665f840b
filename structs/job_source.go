package structs

// MaxSourceBytes bounds a job file that a server is to read, with its variables.
const MaxSourceBytes = 256 * KiB

// ParseJobsRequest is a job file for a server to read.
type ParseJobsRequest struct {
	// Source is the text of the file.
	Source string `json:"source"`
	// Vars are "NAME=VALUE".
	Vars []string `json:"vars,omitempty"`
	// Entitlement is given to the jobs that name none.
	Entitlement string `json:"entitlement,omitempty"`
}

// ParseJobsResponse has the file's jobs, as a SubmitRequest takes them.
type ParseJobsResponse struct {
	Jobs     []Job    `json:"jobs"`
	Warnings []string `json:"warnings,omitempty"`
}
