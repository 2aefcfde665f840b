package httpapi

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// Queues lists work queues, and reaches their dispatchers. Its calls are valid.
type Queues interface {
	// ListQueues lists every entitlement when given none.
	ListQueues(entitlement string, page paging.Page) (queues []structs.QueueSummary, next string, err error)
	// CallQueue returns a dispatcher's refusal as its error.
	CallQueue(ctx context.Context, by structs.Identity, call structs.QueueCall) (structs.QueueAnswer, error)
}

const (
	queuePath = "/v1/queues/{entitlement}/{name}"
	itemPath  = queuePath + "/items/{item}"
)

func (h *handler) queueRoutes() []route {
	wait := func(until string) parameter {
		return parameter{name: "wait", kind: kindDuration, description: "Block until " + until + ", for at most this long, up to 1m"}
	}

	return []route{
		read(paged(route{
			name: "listQueues", path: "/v1/queues", access: accessViewer, scoped: true, summary: "List the work queues",
			query: []parameter{{name: "entitlement", description: "Only the queues of this entitlement"}},
		}), h.watchJobs, h.listQueues),
		relayed(route{name: "getQueueStatus", path: queuePath, summary: "Describe a queue, with its workers, users and batches"}, getQueueStatus),
		relayed(paged(route{
			name: "listItems", path: queuePath + "/items", summary: "List a queue's items, by id",
			query: []parameter{
				{name: "batch", description: "Only those of this batch"},
				{name: "user", description: "Only those of this user"},
				{name: "state", description: "Only those in this state"},
				{name: "newest", kind: kindFlag, description: "From the highest id down"},
			},
		}), listItems),
		relayed(route{name: "getItem", path: itemPath, summary: "Describe an item", query: []parameter{wait("it has ended")}}, getItem),
		relayed(route{
			name: "getItemOutput", path: itemPath + "/output", summary: "Give a piece of what an item has written",
			query: []parameter{
				{name: "attempt", kind: kindNumber, most: math.MaxInt32, description: "From the next of the piece before"},
				{name: "offset", kind: kindNumber, most: math.MaxInt, description: "From the next of the piece before"},
				wait("there is more, or it has ended"),
			},
		}, getItemOutput),
		relayed(route{
			name: "getBatch", path: queuePath + "/batches/{batch}", summary: "Describe a batch of items",
			query: []parameter{wait("all its items have ended")},
		}, getBatch),

		// Items come by the thousand, and each records its user, so they stay out of the audit log.
		write(route{
			name: "submitItems", method: http.MethodPost, path: queuePath + "/items", access: accessDeployer, quiet: true,
			summary: "Add items to a queue",
		}, submitItems),
		write(route{
			name: "cancelItems", method: http.MethodPost, path: queuePath + "/items/cancel", access: accessDeployer, quiet: true,
			summary: "End items of a queue, and kill those that run",
		}, cancelItems),
	}
}

// relayed completes the row of a GET that a dispatcher answers.
func relayed[T any](r route, get func(*call) (T, error)) route {
	r.access = accessViewer
	return glance(r, func(c *call) (none T, _ error) {
		release, err := c.hold()
		if err != nil {
			return none, err
		}
		defer release()
		return get(c)
	})
}

// callQueue completes a call from the request, and makes it.
func (c *call) callQueue(ctx context.Context, asked structs.QueueCall) (structs.QueueAnswer, error) {
	wait, _ := time.ParseDuration(c.query.Get("wait"))
	wait = min(wait, structs.MaxQueueWait)
	ctx, cancel := context.WithTimeout(ctx, wait+api.WriteTimeout)
	defer cancel()

	asked.Queue = structs.QueueID{Entitlement: c.pathValue("entitlement"), Name: c.pathValue("name")}
	asked.User, asked.Wait = queueUser(c.identity), structs.Duration(wait)
	if err := asked.Queue.Validate(); err != nil {
		return structs.QueueAnswer{}, err
	}

	return c.handler.Queues.CallQueue(ctx, c.identity, asked)
}

func (h *handler) listQueues(c *call) (queues []structs.QueueSummary, err error) {
	queues, c.next, err = h.Queues.ListQueues(c.query.Get("entitlement"), c.page)
	return queues, err
}

func getQueueStatus(c *call) (structs.QueueStatus, error) {
	answer, err := c.callQueue(c.context(), structs.QueueCall{})
	return answer.Status, err
}

func listItems(c *call) ([]structs.Item, error) {
	if err := c.oneOf("state", each(structs.ItemStates(), func(state structs.ItemState) string { return string(state) })); err != nil {
		return nil, err
	}
	after, err := strconv.Atoi(cmp.Or(c.page.After, "0"))
	if err != nil {
		return nil, refuse(structs.CodeInvalid, "page", `query parameter "page" must be the %s header of this same list`, api.HeaderNextPage)
	}

	query := structs.ItemQuery{
		Batch: c.query.Get("batch"), User: c.query.Get("user"), State: structs.ItemState(c.query.Get("state")), Newest: c.flag("newest"),
	}
	answer, err := c.callQueue(c.context(), structs.QueueCall{List: &query, After: after, Limit: c.page.Limit})
	if count := len(answer.Items); answer.More && count > 0 {
		c.next = strconv.Itoa(answer.Items[count-1].ID)
	}
	return answer.Items, err
}

// callOnItem makes a call about the item that the path names.
func (c *call) callOnItem(output *structs.OutputPosition) (structs.QueueAnswer, error) {
	id, err := strconv.Atoi(c.pathValue("item"))
	if err != nil || id < 1 {
		return structs.QueueAnswer{}, refuse(structs.CodeInvalid, "item", "an item's id is a number from 1, not %q", clip(c.pathValue("item")))
	}
	return c.callQueue(c.context(), structs.QueueCall{Item: &id, Output: output})
}

func getItem(c *call) (structs.Item, error) {
	answer, err := c.callOnItem(nil)
	return answer.Item, err
}

func getItemOutput(c *call) (structs.ItemOutput, error) {
	from := structs.OutputPosition{Attempt: *cmp.Or(c.number("attempt"), new(0)), Offset: *cmp.Or(c.number("offset"), new(0))}
	answer, err := c.callOnItem(&from)
	return answer.Output, err
}

func getBatch(c *call) (structs.Batch, error) {
	name := c.pathValue("batch")
	if err := structs.ValidateName("batch", name); err != nil {
		return structs.Batch{}, err
	}

	answer, err := c.callQueue(c.context(), structs.QueueCall{Batch: &name})
	return answer.Batch, err
}

func submitItems(ctx context.Context, c *call, key string, request structs.SubmitItemsRequest) (structs.SubmitItemsResponse, error) {
	if err := request.Validate(); err != nil {
		return structs.SubmitItemsResponse{}, err
	}

	answer, err := c.callQueue(ctx, structs.QueueCall{Key: key, Submit: &request})
	return answer.Submitted, err
}

func cancelItems(ctx context.Context, c *call, key string, request structs.CancelItemsRequest) (structs.CancelItemsResponse, error) {
	if err := request.Validate(); err != nil {
		return structs.CancelItemsResponse{}, err
	}

	answer, err := c.callQueue(ctx, structs.QueueCall{Key: key, Cancel: &request})
	return answer.Cancelled, err
}

// queueUser names whom the holder's items count against: a person, a job or a token.
func queueUser(i structs.Identity) string {
	switch {
	case i.User != "":
		return i.User
	case i.Task.Job != "":
		return i.Task.JobID().String()
	}
	return i.Token
}
