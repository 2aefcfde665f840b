package apitest

import (
	"context"

	"github.com/twine/twine/structs"
)

// MoveJob implements httpapi.Moves. The move begins, and gets no further unless the test takes it there.
func (b *Backend) MoveJob(
	_ context.Context, key string, _ structs.Identity, id structs.JobID, request structs.MoveJobRequest,
) (structs.JobChange, error) {
	return b.changeJob(key, id, func(job *structs.JobStatus) {
		job.Move = &structs.JobMove{From: id.Entitlement, To: request.To, Count: job.Count}
	})
}
