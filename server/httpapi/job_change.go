package httpapi

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobcheck"
	"github.com/twine/twine/structs/render"
)

func (h *handler) submitJobs(
	ctx context.Context, c *call, key string, request structs.SubmitJobsRequest,
) (structs.SubmitJobsResponse, error) {
	jobs, err := c.admit(request.Jobs)
	if err != nil {
		return structs.SubmitJobsResponse{}, err
	}

	changes, err := h.Jobs.SubmitJobs(ctx, key, c.identity, jobs)
	return structs.SubmitJobsResponse{Jobs: changes}, err
}

// admit fills in the jobs' defaults, and refuses them all if one may not be stored.
// Their number is within the limit, which checkShape holds every array to.
func (c *call) admit(jobs []structs.Job) ([]structs.Job, error) {
	if len(jobs) == 0 {
		return nil, refuse(structs.CodeInvalid, "jobs", `there is no job in the request; send {"jobs": [JOB, ...]}`)
	}

	seen := make(map[structs.JobID]bool, len(jobs))
	for i := range jobs {
		jobs[i] = jobs[i].WithDefaults()
		job := &jobs[i]
		job.SecretVersions = render.Secrets(job)

		problem := structs.AsError(jobcheck.Validate(job))
		switch {
		case problem != nil:
		case seen[job.ID()]:
			problem = refuse(structs.CodeInvalid, "name", "it is in the request twice")
		case c.reach(job.Entitlement) != nil:
			problem = refuse(structs.CodeForbidden, "entitlement", "%v", c.reach(job.Entitlement))
		default:
			problem = structs.AsError(c.identity.Role.Permits(job))
		}
		if problem != nil {
			field := strings.TrimSuffix(fmt.Sprintf("jobs[%d].%s", i, problem.Field), ".")
			return nil, refuse(problem.Code, field, "job %q: %s", clip(job.Name), problem.Message)
		}

		seen[job.ID()] = true
	}
	return jobs, nil
}

// onJob adapts a write to the job that the path names.
func onJob[Request any](
	do func(ctx context.Context, key string, id structs.JobID, request Request) (structs.JobChange, error),
) func(context.Context, *call, string, Request) (structs.JobChange, error) {
	return func(ctx context.Context, c *call, key string, request Request) (structs.JobChange, error) {
		id, err := c.jobID()
		if err != nil {
			return structs.JobChange{}, err
		}
		return do(ctx, key, id, request)
	}
}

func (h *handler) scaleJob(
	ctx context.Context, key string, id structs.JobID, request structs.ScaleJobRequest,
) (structs.JobChange, error) {
	if request.Count == nil {
		return structs.JobChange{}, refuse(structs.CodeInvalid, "count", `count is missing; send {"count": NUMBER}`)
	}
	if err := structs.ValidateCount(*request.Count); err != nil {
		return structs.JobChange{}, err
	}
	return h.Jobs.ScaleJob(ctx, key, id, *request.Count)
}

func (h *handler) restartJob(
	ctx context.Context, key string, id structs.JobID, request structs.RestartJobRequest,
) (structs.JobChange, error) {
	for _, index := range request.Indexes {
		if index < 0 || index >= structs.MaxCount {
			return structs.JobChange{}, refuse(structs.CodeInvalid, "indexes",
				"no task can have index %d; indexes run from 0 to %d", index, structs.MaxCount-1)
		}
	}
	return h.Jobs.RestartJob(ctx, key, id, distinct(request.Indexes))
}

func (h *handler) stopJob(ctx context.Context, key string, id structs.JobID, _ empty) (structs.JobChange, error) {
	return h.Jobs.StopJob(ctx, key, id)
}

func (h *handler) deleteJob(ctx context.Context, key string, id structs.JobID, _ empty) (structs.JobChange, error) {
	return h.Jobs.DeleteJob(ctx, key, id)
}

func distinct(indexes []int) []int {
	slices.Sort(indexes)
	return slices.Compact(indexes)
}
