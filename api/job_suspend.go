package api

import (
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

// SuspendJob has a job's tasks frozen where they are. It is done when the job's Suspended equals its Running.
func (c *Client) SuspendJob(ctx context.Context, id structs.JobID, options WriteOptions) (structs.JobChange, error) {
	return write[structs.JobChange](ctx, c, http.MethodPost, jobPath(id)+"/suspend", nil, options)
}

// ResumeJob has a suspended job's tasks thawed.
func (c *Client) ResumeJob(ctx context.Context, id structs.JobID, options WriteOptions) (structs.JobChange, error) {
	return write[structs.JobChange](ctx, c, http.MethodPost, jobPath(id)+"/resume", nil, options)
}
