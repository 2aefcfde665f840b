package httpapi

import (
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

// Plans says what writes would do.
type Plans interface {
	// PlanJobs gets jobs as SubmitJobs does, and changes nothing.
	PlanJobs(ctx context.Context, by structs.Identity, jobs []structs.Job) ([]structs.JobPlan, error)
}

func (h *handler) planRoutes() []route {
	return []route{write(route{
		name: "planJobs", method: http.MethodPost, path: "/v1/jobs/plan", access: accessDeployer, scoped: true, quiet: true,
		summary: "Say what submitting jobs would do, and change nothing",
	}, h.planJobs)}
}

func (h *handler) planJobs(ctx context.Context, c *call, _ string, request structs.SubmitJobsRequest) (structs.PlanJobsResponse, error) {
	jobs, err := c.admit(request.Jobs)
	if err != nil {
		return structs.PlanJobsResponse{}, err
	}

	plans, err := h.Plans.PlanJobs(ctx, c.identity, jobs)
	for i, plan := range plans {
		plans[i].Preempt, plans[i].Recall = scopeVictims(c.identity.Scope, plan.Preempt), scopeVictims(c.identity.Scope, plan.Recall)
	}
	return structs.PlanJobsResponse{Jobs: plans}, err
}
