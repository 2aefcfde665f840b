package api

import (
	"context"
	"net/url"
	"strconv"

	"github.com/twine/twine/structs"
)

// JobUsage measures the job's running tasks. It takes at least structs.UsageWindow.
func (c *Client) JobUsage(ctx context.Context, id structs.JobID, filter structs.UsageQuery) (structs.JobUsage, error) {
	query := url.Values{}
	for _, index := range filter.Indexes {
		query.Add("index", strconv.Itoa(index))
	}

	usage, _, err := get[structs.JobUsage](ctx, c, jobPath(id)+"/usage", query, ReadOptions{})
	return usage, err
}

// JobUsageHistory returns what is stored of a job's usage, and the requests that would suit it.
func (c *Client) JobUsageHistory(ctx context.Context, id structs.JobID, options ReadOptions) (structs.JobUsageHistory, Meta, error) {
	return get[structs.JobUsageHistory](ctx, c, jobPath(id)+"/usage/history", nil, options)
}
