package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/twine/twine/structs"
)

const jobPath = "/v1/jobs/{entitlement}/{name}"

func (h *handler) jobRoutes() []route {
	return []route{
		read(paged(route{
			name: "listJobs", path: "/v1/jobs", access: accessViewer, scoped: true,
			summary: "List jobs",
			query:   []parameter{{name: "entitlement", description: "Only the jobs of this entitlement"}, searchParameter},
		}), h.watchJobs, h.listJobs),
		write(route{
			name: "submitJobs", method: http.MethodPost, path: "/v1/jobs", access: accessDeployer, scoped: true,
			summary: "Create or update jobs together",
		}, h.submitJobs),
		read(paged(route{
			name: "getJobStatus", path: jobPath, access: accessViewer,
			summary: "Describe a job, with a page of its tasks",
		}), h.watchJob, h.getJobStatus),
		read(route{
			name: "explainJob", path: jobPath + "/explain", access: accessViewer,
			summary: "Say why a job's tasks wait, or why one is where it is",
			query:   []parameter{{name: "index", kind: kindNumber, most: structs.MaxCount - 1, description: "The task to explain"}},
		}, h.watchJob, h.explainJob),
		write(route{
			name: "deleteJob", method: http.MethodDelete, path: jobPath, access: accessDeployer,
			summary: "Stop a job's tasks, then remove the job",
		}, onJob(h.deleteJob)),
		write(route{
			name: "scaleJob", method: http.MethodPost, path: jobPath + "/scale", access: accessDeployer,
			summary: "Set a job's size",
		}, onJob(h.scaleJob)),
		write(route{
			name: "restartJob", method: http.MethodPost, path: jobPath + "/restart", access: accessDeployer,
			summary: "Restart some or all of a job's tasks",
		}, onJob(h.restartJob)),
		write(route{
			name: "stopJob", method: http.MethodPost, path: jobPath + "/stop", access: accessDeployer,
			summary: "Stop a job's tasks and keep its spec",
		}, onJob(h.stopJob)),
	}
}

// jobID returns the job that the path names, and whether the names can be a job's.
func (c *call) jobID() (structs.JobID, error) {
	id := structs.JobID{Entitlement: c.pathValue("entitlement"), Name: c.pathValue("name")}
	return id, cmp.Or(structs.ValidateName("entitlement", id.Entitlement), structs.ValidateName("job", id.Name))
}

func (h *handler) watchJobs(ctx context.Context, _ *call) <-chan struct{} {
	return h.Jobs.WatchJobs(ctx)
}

func (h *handler) watchJob(ctx context.Context, c *call) <-chan struct{} {
	id, err := c.jobID()
	if err != nil {
		return nil // The read refuses it before any waiting.
	}
	return h.Jobs.WatchJob(ctx, id)
}

func (h *handler) listJobs(c *call) (jobs []structs.JobSummary, err error) {
	jobs, c.next, err = h.Jobs.ListJobs(c.query.Get("entitlement"), c.page)
	return jobs, err
}

func (h *handler) getJobStatus(c *call) (status structs.JobStatus, err error) {
	id, err := c.jobID()
	if err != nil {
		return status, err
	}

	status, c.next, err = h.Jobs.JobStatus(id, c.page)
	status.Tasks = slices.Clone(status.Tasks)

	for i := range status.Tasks {
		status.Tasks[i].Operation = scopeOperation(c.identity.Scope, status.Tasks[i].Operation)
	}
	return status, err
}

func (h *handler) explainJob(c *call) (structs.JobExplanation, error) {
	id, err := c.jobID()
	if err != nil {
		return structs.JobExplanation{}, err
	}
	return h.Jobs.ExplainJob(id, c.number("index"))
}
