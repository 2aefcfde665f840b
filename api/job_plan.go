package api

import (
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

// PlanJobs says what SubmitJobs would do with the jobs, and changes nothing.
func (c *Client) PlanJobs(ctx context.Context, jobs []structs.Job) ([]structs.JobPlan, error) {
	body := structs.SubmitRequest{Jobs: jobs}
	response, err := write[structs.PlanResponse](ctx, c, http.MethodPost, "/v1/plan", body, WriteOptions{})
	return response.Jobs, err
}
