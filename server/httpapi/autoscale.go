package httpapi

import (
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

// Loads is what jobs have used, and what they are scaled by.
type Loads interface {
	UsageHistory(id structs.JobID) (structs.JobUsageHistory, error)
	WatchUsageHistory(ctx context.Context, id structs.JobID) <-chan struct{}
	LoadHistory(ctx context.Context, id structs.JobID) (structs.LoadHistory, error)
	PostMetric(ctx context.Context, id structs.JobID, name string, value float64) error
}

func (h *handler) loadRoutes() []route {
	return []route{
		read(route{
			name: "getJobUsageHistory", path: jobPath + "/usage/history", access: accessViewer,
			summary: "Show what a job has used in the last 8 days, and the requests that would suit it",
		}, h.watchUsageHistory, h.getJobUsageHistory),
		glance(route{
			name: "getLoadHistory", path: jobPath + "/autoscale", access: accessViewer,
			summary: "Show an autoscaled job's load, past and expected, and the decisions that followed",
			headers: staleHeaders,
		}, h.getLoadHistory),
		write(route{
			name: "postMetric", method: http.MethodPost, path: jobPath + "/metrics/{metric}", access: accessDeployer,
			summary: "Give the value of a metric that a job is scaled by",
		}, h.postMetric),
	}
}

func (h *handler) watchUsageHistory(ctx context.Context, c *call) <-chan struct{} {
	id, err := c.jobID()
	if err != nil {
		return nil // The read refuses it before any waiting.
	}
	return h.Loads.WatchUsageHistory(ctx, id)
}

func (h *handler) getJobUsageHistory(c *call) (structs.JobUsageHistory, error) {
	id, err := c.jobID()
	if err != nil {
		return structs.JobUsageHistory{}, err
	}
	return h.Loads.UsageHistory(id)
}

func (h *handler) getLoadHistory(c *call) (structs.LoadHistory, error) {
	id, err := c.jobID()
	if err != nil {
		return structs.LoadHistory{}, err
	}

	c.sync()
	return h.Loads.LoadHistory(c.context(), id)
}

func (h *handler) postMetric(ctx context.Context, c *call, _ string, request structs.PostMetricRequest) (empty, error) {
	id, err := c.jobID()
	if err != nil {
		return empty{}, err
	}
	if request.Value == nil {
		return empty{}, refuse(structs.CodeInvalid, "value", `there is no value in the request; send {"value": NUMBER}`)
	}
	return empty{}, h.Loads.PostMetric(ctx, id, c.pathValue("metric"), *request.Value)
}
