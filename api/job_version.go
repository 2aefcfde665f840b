package api

import (
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

// JobHistory returns the versions that a job remembers, newest first.
func (c *Client) JobHistory(ctx context.Context, id structs.JobID, options ReadOptions) ([]structs.JobVersion, Meta, error) {
	return get[[]structs.JobVersion](ctx, c, jobPath(id)+"/history", nil, options)
}

// RevertJob makes a new version with the spec of an earlier one. The job keeps its size.
func (c *Client) RevertJob(
	ctx context.Context, id structs.JobID, request structs.RevertJobRequest, options WriteOptions,
) (structs.JobChange, error) {
	return write[structs.JobChange](ctx, c, http.MethodPost, jobPath(id)+"/revert", request, options)
}

// PromoteJob lets a job's newest version go on from its canaries to all tasks: now, or once they are available.
func (c *Client) PromoteJob(
	ctx context.Context, id structs.JobID, request structs.PromoteJobRequest, options WriteOptions,
) (structs.JobChange, error) {
	return write[structs.JobChange](ctx, c, http.MethodPost, jobPath(id)+"/promote", request, options)
}
