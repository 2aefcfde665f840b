package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/twine/twine/structs"
)

// LoadHistory returns the load of an autoscaled job, and the decisions that followed from it.
func (c *Client) LoadHistory(ctx context.Context, id structs.JobID) (structs.LoadHistory, error) {
	history, _, err := get[structs.LoadHistory](ctx, c, jobPath(id)+"/autoscale", nil, ReadOptions{})
	return history, err
}

// PostMetric gives the value, for the whole job, of a metric in its autoscale block. It counts for the metric's max_age.
func (c *Client) PostMetric(
	ctx context.Context, id structs.JobID, name string, request structs.PostMetricRequest, options WriteOptions,
) error {
	return writeOnly(ctx, c, http.MethodPost, jobPath(id)+"/metrics/"+url.PathEscape(name), request, options)
}
