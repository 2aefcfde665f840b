package apitest

import (
	"context"

	"github.com/twine/twine/structs"
)

// SuspendJob implements httpapi.Jobs. The tasks are frozen at once.
func (b *Backend) SuspendJob(_ context.Context, key string, id structs.JobID) (structs.JobChange, error) {
	return b.changeJob(key, id, func(job *structs.JobStatus) { job.State, job.Suspended = structs.JobSuspended, job.Running })
}

// ResumeJob implements httpapi.Jobs.
func (b *Backend) ResumeJob(_ context.Context, key string, id structs.JobID) (structs.JobChange, error) {
	return b.changeJob(key, id, func(job *structs.JobStatus) { job.State, job.Suspended = structs.JobRunning, 0 })
}
