package httpapi

import (
	"cmp"
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

// Versions reads a job's history, and decides which version it runs. A version of 0 is one that the request left out.
type Versions interface {
	JobHistory(id structs.JobID) ([]structs.JobVersion, error)
	RevertJob(ctx context.Context, key string, by structs.Identity, id structs.JobID, version int) (structs.JobChange, error)
	PromoteJob(ctx context.Context, key string, id structs.JobID, version int) (structs.JobChange, error)
}

func (h *handler) versionRoutes() []route {
	return []route{
		read(route{
			name: "getJobHistory", path: jobPath + "/history", access: accessViewer,
			summary: "List a job's recent versions, newest first",
		}, h.watchJob, h.jobHistory),
		write(route{
			name: "revertJob", method: http.MethodPost, path: jobPath + "/revert", access: accessDeployer,
			summary: "Make a new version with the spec of an earlier one",
		}, h.revertJob),
		write(route{
			name: "promoteJob", method: http.MethodPost, path: jobPath + "/promote", access: accessDeployer,
			summary: "Let a version go on from its canaries to all tasks",
		}, onJob(h.promoteJob)),
	}
}

func (h *handler) jobHistory(c *call) ([]structs.JobVersion, error) {
	id, err := c.jobID()
	if err != nil {
		return nil, err
	}
	return h.Versions.JobHistory(id)
}

func (h *handler) revertJob(ctx context.Context, c *call, key string, request structs.RevertJobRequest) (structs.JobChange, error) {
	id, err := c.jobID()
	if err := cmp.Or(err, checkVersion(request.Version)); err != nil {
		return structs.JobChange{}, err
	}
	return h.Versions.RevertJob(ctx, key, c.identity, id, request.Version)
}

func (h *handler) promoteJob(
	ctx context.Context, key string, id structs.JobID, request structs.PromoteJobRequest,
) (structs.JobChange, error) {
	if err := checkVersion(request.Version); err != nil {
		return structs.JobChange{}, err
	}
	return h.Versions.PromoteJob(ctx, key, id, request.Version)
}

func checkVersion(version int) error {
	if version < 0 {
		return refuse(structs.CodeInvalid, "version", "there is no version %d; versions count from 1", version)
	}
	return nil
}
