package api

import (
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

// ForceJob overrules a job's controller for the stops that wait now.
func (c *Client) ForceJob(
	ctx context.Context, id structs.JobID, request structs.ForceJobRequest, options WriteOptions,
) (structs.JobChange, error) {
	return write[structs.JobChange](ctx, c, http.MethodPost, jobPath(id)+"/force", request, options)
}

// ControlKeys returns the public keys with which a controller verifies the cluster's calls.
func (c *Client) ControlKeys(ctx context.Context, options ReadOptions) (structs.ControlKeys, Meta, error) {
	return get[structs.ControlKeys](ctx, c, "/v1/control-keys", nil, options)
}
