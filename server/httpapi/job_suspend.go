package httpapi

import (
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

func (h *handler) suspendRoutes() []route {
	suspend := func(ctx context.Context, key string, id structs.JobID, _ empty) (structs.JobChange, error) {
		return h.Jobs.SuspendJob(ctx, key, id)
	}
	resume := func(ctx context.Context, key string, id structs.JobID, _ empty) (structs.JobChange, error) {
		return h.Jobs.ResumeJob(ctx, key, id)
	}

	return []route{
		write(route{
			name: "suspendJob", method: http.MethodPost, path: jobPath + "/suspend", access: accessDeployer,
			summary: "Freeze a job's tasks where they are",
		}, onJob(suspend)),
		write(route{
			name: "resumeJob", method: http.MethodPost, path: jobPath + "/resume", access: accessDeployer,
			summary: "Thaw a suspended job's tasks",
		}, onJob(resume)),
	}
}
