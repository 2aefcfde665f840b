package api

import (
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

// MoveJob rolls a job into another entitlement, resumes a move that has halted, or turns one back.
// The change names the job in the entitlement that it leaves. Its status there shows the move
// until it is gone, and then its Rollout in the new entitlement says when all of it is well.
func (c *Client) MoveJob(
	ctx context.Context, id structs.JobID, request structs.MoveJobRequest, options WriteOptions,
) (structs.JobChange, error) {
	return write[structs.JobChange](ctx, c, http.MethodPost, jobPath(id)+"/move", request, options)
}
