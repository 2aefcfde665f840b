package api

import (
	"context"
	"net/url"
	"strconv"

	"github.com/twine/twine/structs"
)

// JobUsage measures the job's running tasks, or those with the indexes. It takes at least structs.UsageWindow.
func (c *Client) JobUsage(ctx context.Context, id structs.JobID, indexes ...int) (structs.JobUsage, error) {
	query := url.Values{}
	for _, index := range indexes {
		query.Add("index", strconv.Itoa(index))
	}

	usage, _, err := get[structs.JobUsage](ctx, c, jobPath(id)+"/usage", query, ReadOptions{})
	return usage, err
}
