package api

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/twine/twine/structs"
)

func queuePath(id structs.QueueID) string {
	return "/v1/queues/" + url.PathEscape(cmp.Or(id.Entitlement, structs.DefaultEntitlement)) + "/" + url.PathEscape(id.Name)
}

func itemPath(id structs.QueueID, item int) string {
	return queuePath(id) + "/items/" + strconv.Itoa(item)
}

// Queues returns one page of an entitlement's queues, or of all if it is empty.
func (c *Client) Queues(ctx context.Context, entitlement string, options ReadOptions) ([]structs.QueueSummary, Meta, error) {
	query := url.Values{}
	setText(query, "entitlement", entitlement)
	return get[[]structs.QueueSummary](ctx, c, "/v1/queues", query, options)
}

// AllQueues returns every page of Queues.
func (c *Client) AllQueues(ctx context.Context, entitlement string) ([]structs.QueueSummary, error) {
	return allPages(func(options ReadOptions) ([]structs.QueueSummary, Meta, error) {
		return c.Queues(ctx, entitlement, options)
	})
}

// QueueStatus describes a queue. Like the calls below it fails with structs.CodeUnavailable while the dispatcher is away.
func (c *Client) QueueStatus(ctx context.Context, id structs.QueueID) (structs.QueueStatus, error) {
	return getAfter[structs.QueueStatus](ctx, c, queuePath(id), url.Values{}, 0)
}

// SubmitItems returns once the items are on the dispatcher's disk. A full queue refuses
// with structs.CodeRateLimited, and its structs.Error says when to try again.
func (c *Client) SubmitItems(
	ctx context.Context, id structs.QueueID, request structs.SubmitItemsRequest, options WriteOptions,
) (structs.SubmitItemsResponse, error) {
	// JSON would change text that is not UTF-8 in silence.
	if err := request.Validate(); err != nil {
		return structs.SubmitItemsResponse{}, err
	}
	return write[structs.SubmitItemsResponse](ctx, c, http.MethodPost, queuePath(id)+"/items", request, options)
}

// CancelItems ends items that wait, and kills those that run.
func (c *Client) CancelItems(
	ctx context.Context, id structs.QueueID, request structs.CancelItemsRequest, options WriteOptions,
) (structs.CancelItemsResponse, error) {
	return write[structs.CancelItemsResponse](ctx, c, http.MethodPost, queuePath(id)+"/items/cancel", request, options)
}

// Items returns one page of the items that match. It takes no Cursor.
func (c *Client) Items(
	ctx context.Context, id structs.QueueID, filter structs.ItemQuery, options ReadOptions,
) ([]structs.Item, Meta, error) {
	query := url.Values{}
	setText(query, "batch", filter.Batch)
	setText(query, "user", filter.User)
	setText(query, "state", string(filter.State))
	if filter.Newest {
		query.Set("newest", "true")
	}
	return get[[]structs.Item](ctx, c, queuePath(id)+"/items", query, options)
}

// AllItems returns every page of Items.
func (c *Client) AllItems(ctx context.Context, id structs.QueueID, filter structs.ItemQuery) ([]structs.Item, error) {
	return allPages(func(options ReadOptions) ([]structs.Item, Meta, error) { return c.Items(ctx, id, filter, options) })
}

// Item returns an item once it has ended, or as it is after the wait, which is at most structs.MaxQueueWait.
func (c *Client) Item(ctx context.Context, id structs.QueueID, item int, wait time.Duration) (structs.Item, error) {
	return getAfter[structs.Item](ctx, c, itemPath(id, item), url.Values{}, wait)
}

// Batch returns a batch once all its items have ended, or as it is after the wait.
func (c *Client) Batch(ctx context.Context, id structs.QueueID, name string, wait time.Duration) (structs.Batch, error) {
	return getAfter[structs.Batch](ctx, c, queuePath(id)+"/batches/"+url.PathEscape(name), url.Values{}, wait)
}

// ItemOutput returns what an item has written since a position. If that is nothing, it waits for more or for the end.
func (c *Client) ItemOutput(
	ctx context.Context, id structs.QueueID, item int, from structs.OutputPosition, wait time.Duration,
) (structs.ItemOutput, error) {
	query := url.Values{"attempt": {strconv.Itoa(from.Attempt)}, "offset": {strconv.Itoa(from.Offset)}}
	return getAfter[structs.ItemOutput](ctx, c, itemPath(id, item)+"/output", query, wait)
}

// getAfter is a read that the server may hold for the wait.
func getAfter[T any](ctx context.Context, c *Client, path string, query url.Values, wait time.Duration) (T, error) {
	if wait > 0 {
		query.Set("wait", wait.String())
	}
	result, _, err := call[T](ctx, c, request{method: http.MethodGet, path: path, query: query, held: wait})
	return result, err
}
