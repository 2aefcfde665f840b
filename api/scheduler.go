package api

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"net/url"

	"github.com/twine/twine/structs"
)

// Schedulers returns one page of the application schedulers of an entitlement, or with "" of all.
func (c *Client) Schedulers(ctx context.Context, entitlement string, options ReadOptions) ([]structs.SchedulerStatus, Meta, error) {
	query := url.Values{}
	setText(query, "entitlement", entitlement)
	return get[[]structs.SchedulerStatus](ctx, c, "/v1/schedulers", query, options)
}

// AllSchedulers returns every page of Schedulers.
func (c *Client) AllSchedulers(ctx context.Context, entitlement string) ([]structs.SchedulerStatus, error) {
	return allPages(func(options ReadOptions) ([]structs.SchedulerStatus, Meta, error) {
		return c.Schedulers(ctx, entitlement, options)
	})
}

func schedulerPath(id structs.SchedulerID) string {
	return "/v1/schedulers/" + url.PathEscape(cmp.Or(id.Entitlement, structs.DefaultEntitlement)) + "/" + url.PathEscape(id.Name)
}

// RegisterScheduler makes the caller the active instance of a scheduler. It fails with structs.CodeConflict while another is.
// Package scheduler does this and the rest for a Go program.
func (c *Client) RegisterScheduler(
	ctx context.Context, id structs.SchedulerID, request structs.RegisterSchedulerRequest, options WriteOptions,
) (structs.Registration, error) {
	return write[structs.Registration](ctx, c, http.MethodPost, schedulerPath(id)+"/register", request, options)
}

// RenewScheduler starts a registration's lease anew. It fails with structs.CodeConflict if that has ended.
func (c *Client) RenewScheduler(
	ctx context.Context, id structs.SchedulerID, request structs.RenewSchedulerRequest, options WriteOptions,
) (structs.Registration, error) {
	return write[structs.Registration](ctx, c, http.MethodPost, schedulerPath(id)+"/renew", request, options)
}

// ResignScheduler ends a registration, so that another instance need not wait for its lease.
func (c *Client) ResignScheduler(
	ctx context.Context, id structs.SchedulerID, request structs.ResignSchedulerRequest, options WriteOptions,
) error {
	return writeOnly(ctx, c, http.MethodPost, schedulerPath(id)+"/resign", request, options)
}

// CommitPlacements commits a scheduler's decisions. A conflict is in the result, and is no error.
func (c *Client) CommitPlacements(
	ctx context.Context, id structs.SchedulerID, request structs.CommitPlacementsRequest, options WriteOptions,
) (structs.CommitPlacementsResponse, error) {
	return write[structs.CommitPlacementsResponse](ctx, c, http.MethodPost, schedulerPath(id)+"/commit", request, options)
}

// SchedulerState yields all that a scheduler may see, and with query.Follow each change until ctx ends. An error is the
// last thing that it yields. When the stream breaks it starts over, on any server, with a line that says Reset.
func (c *Client) SchedulerState(
	ctx context.Context, id structs.SchedulerID, query structs.SchedulerQuery,
) iter.Seq2[structs.SchedulerUpdate, error] {
	return sequence(ctx, c, func() resumable[structs.SchedulerUpdate] {
		return resumable[structs.SchedulerUpdate]{
			path:   schedulerPath(id) + "/state",
			follow: query.Follow,
			query:  func() url.Values { return streamQuery(query.Follow, nil) },
			fresh:  func(structs.SchedulerUpdate) bool { return true },
		}
	})
}
