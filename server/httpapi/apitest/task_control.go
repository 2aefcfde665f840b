package apitest

import (
	"context"

	"github.com/twine/twine/structs"
)

// ForceJob implements httpapi.Control. It unblocks the job.
func (b *Backend) ForceJob(_ context.Context, key string, id structs.JobID, _ structs.ForceJobRequest) (structs.JobChange, error) {
	return b.changeJob(key, id, func(job *structs.JobStatus) { job.BlockedBy = "" })
}

// ControlKeys implements httpapi.Control.
func (*Backend) ControlKeys() structs.ControlKeys {
	return structs.ControlKeys{Keys: []string{"whpk_test"}}
}
