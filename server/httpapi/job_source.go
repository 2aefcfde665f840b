package httpapi

import (
	"context"
	"net/http"

	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/jobspec"
)

func (h *handler) sourceRoutes() []route {
	// A file's expressions may take a second to work out, so they get one core between them.
	turn := make(chan struct{}, 1)

	return []route{write(route{
		name: "parseJobs", method: http.MethodPost, path: "/v1/jobs/parse", access: accessDeployer, scoped: true, quiet: true,
		summary: "Turn a job file into jobs, and change nothing",
	}, func(ctx context.Context, _ *call, _ string, request structs.ParseJobsRequest) (structs.ParseJobsResponse, error) {
		select {
		case turn <- struct{}{}:
			defer func() { <-turn }()
			return parseJobs(request)
		case <-ctx.Done():
			return structs.ParseJobsResponse{}, structs.Errorf(structs.CodeUnavailable, "this server is busy with other job files: try again")
		}
	})}
}

func parseJobs(request structs.ParseJobsRequest) (structs.ParseJobsResponse, error) {
	file, err := jobspec.ParseSource(request)
	if err != nil {
		return structs.ParseJobsResponse{}, refuse(structs.CodeOf(err), "source", "%v", err)
	}

	if len(file.Entitlements)+len(file.MachineTypes)+len(file.Profiles)+len(file.PowerDomains) > 0 {
		file.Warnings = append(file.Warnings, "only the file's jobs are taken: apply its other blocks from the command line")
	}
	return structs.ParseJobsResponse{Jobs: file.Jobs, Warnings: file.Warnings}, nil
}
