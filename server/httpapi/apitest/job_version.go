package apitest

import (
	"context"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// JobHistory implements httpapi.Versions, for jobs that remember only their newest version.
func (b *Backend) JobHistory(id structs.JobID) ([]structs.JobVersion, error) {
	status, _, err := b.JobStatus(id, paging.Page{Limit: 1})
	return []structs.JobVersion{{
		Version: status.Version, CreatedAt: status.CreatedAt, Outcome: structs.VersionProven, Changes: []structs.FieldChange{}, Spec: status.Spec,
	}}, err
}

// RevertJob implements httpapi.Versions. The spec stays as it is.
func (b *Backend) RevertJob(_ context.Context, key string, _ structs.Identity, id structs.JobID, version int) (structs.JobChange, error) {
	change, err := b.changeJob(key, id, func(job *structs.JobStatus) { job.Version++ })
	change.CopyOf = version
	return change, err
}

// PromoteJob implements httpapi.Versions.
func (b *Backend) PromoteJob(_ context.Context, key string, id structs.JobID, _ int) (structs.JobChange, error) {
	return b.changeJob(key, id, func(job *structs.JobStatus) { job.Awaiting = "" })
}
