package api

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/twine/twine/structs"
)

// jobPath takes an empty entitlement as the default one.
func jobPath(id structs.JobID) string {
	entitlement := cmp.Or(id.Entitlement, structs.DefaultEntitlement)
	return "/v1/jobs/" + url.PathEscape(entitlement) + "/" + url.PathEscape(id.Name)
}

// Jobs returns one page of an entitlement's jobs, or of all jobs if it is empty.
func (c *Client) Jobs(
	ctx context.Context, entitlement string, options ReadOptions,
) ([]structs.JobSummary, Meta, error) {
	query := url.Values{}
	setText(query, "entitlement", entitlement)
	return get[[]structs.JobSummary](ctx, c, "/v1/jobs", query, options)
}

// AllJobs returns every page of Jobs.
func (c *Client) AllJobs(ctx context.Context, entitlement string) ([]structs.JobSummary, error) {
	return allPages(func(options ReadOptions) ([]structs.JobSummary, Meta, error) {
		return c.Jobs(ctx, entitlement, options)
	})
}

// JobStatus describes a job, with one page of its tasks.
func (c *Client) JobStatus(
	ctx context.Context, id structs.JobID, options ReadOptions,
) (structs.JobStatus, Meta, error) {
	return get[structs.JobStatus](ctx, c, jobPath(id), nil, options)
}

// ExplainJob says why a job's tasks wait, or why one is where it is.
func (c *Client) ExplainJob(
	ctx context.Context, id structs.JobID, filter structs.ExplainQuery, options ReadOptions,
) (structs.JobExplanation, Meta, error) {
	query := url.Values{}
	if filter.Index != nil {
		query.Set("index", strconv.Itoa(*filter.Index))
	}
	return get[structs.JobExplanation](ctx, c, jobPath(id)+"/explain", query, options)
}

// JobStatusWithAllTasks describes a job, with every page of its tasks. The
// pages are read in turn, and the job's own fields are those of the last.
func (c *Client) JobStatusWithAllTasks(ctx context.Context, id structs.JobID) (structs.JobStatus, error) {
	var status structs.JobStatus
	tasks, err := allPages(func(options ReadOptions) (_ []structs.TaskStatus, meta Meta, err error) {
		status, meta, err = c.JobStatus(ctx, id, options)
		return status.Tasks, meta, err
	})

	status.Tasks = tasks
	return status, err
}

// SubmitJobs creates or updates jobs together. Like every write it returns once the change is committed:
// the job's Rollout then says how far it has come.
func (c *Client) SubmitJobs(
	ctx context.Context, request structs.SubmitJobsRequest, options WriteOptions,
) (structs.SubmitJobsResponse, error) {
	return write[structs.SubmitJobsResponse](ctx, c, http.MethodPost, "/v1/jobs", request, options)
}

// ScaleJob sets a job's size.
func (c *Client) ScaleJob(
	ctx context.Context, id structs.JobID, request structs.ScaleJobRequest, options WriteOptions,
) (structs.JobChange, error) {
	return write[structs.JobChange](ctx, c, http.MethodPost, jobPath(id)+"/scale", request, options)
}

// RestartJob restarts some or all of a job's tasks.
func (c *Client) RestartJob(
	ctx context.Context, id structs.JobID, request structs.RestartJobRequest, options WriteOptions,
) (structs.JobChange, error) {
	return write[structs.JobChange](ctx, c, http.MethodPost, jobPath(id)+"/restart", request, options)
}

// StopJob stops a job's tasks and keeps its spec.
func (c *Client) StopJob(ctx context.Context, id structs.JobID, options WriteOptions) (structs.JobChange, error) {
	return write[structs.JobChange](ctx, c, http.MethodPost, jobPath(id)+"/stop", nil, options)
}

// DeleteJob stops a job's tasks. The job is removed once they have ended.
func (c *Client) DeleteJob(ctx context.Context, id structs.JobID, options WriteOptions) (structs.JobChange, error) {
	return write[structs.JobChange](ctx, c, http.MethodDelete, jobPath(id), nil, options)
}

// LaunchJob runs a scheduled job now. Its ticks go on as before.
func (c *Client) LaunchJob(ctx context.Context, id structs.JobID, options WriteOptions) (structs.JobChange, error) {
	return write[structs.JobChange](ctx, c, http.MethodPost, jobPath(id)+"/launch", nil, options)
}
