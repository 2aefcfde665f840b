package api

import (
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

// PlanJobs says what SubmitJobs would do, and changes nothing.
func (c *Client) PlanJobs(ctx context.Context, request structs.SubmitJobsRequest, options WriteOptions) (structs.PlanJobsResponse, error) {
	return write[structs.PlanJobsResponse](ctx, c, http.MethodPost, "/v1/jobs/plan", request, options)
}
