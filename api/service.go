package api

import (
	"cmp"
	"context"
	"iter"
	"net/url"
	"reflect"
	"time"

	"github.com/twine/twine/structs"
)

// followWait is how long FollowService trusts one server. One that is cut off from
// its cluster hears of no change, and finds that out only when a read begins.
const followWait = 10 * time.Second

// Services returns one page of an entitlement's services, or of all if it is empty.
func (c *Client) Services(ctx context.Context, entitlement string, options ReadOptions) ([]structs.ServiceSummary, Meta, error) {
	query := url.Values{}
	setText(query, "entitlement", entitlement)
	return get[[]structs.ServiceSummary](ctx, c, "/v1/services", query, options)
}

// AllServices returns every page of Services.
func (c *Client) AllServices(ctx context.Context, entitlement string) ([]structs.ServiceSummary, error) {
	return allPages(func(options ReadOptions) ([]structs.ServiceSummary, Meta, error) {
		return c.Services(ctx, entitlement, options)
	})
}

// Service returns one page of the endpoints that a job's clients should use.
func (c *Client) Service(ctx context.Context, id structs.JobID, options ReadOptions) (structs.Service, Meta, error) {
	entitlement := cmp.Or(id.Entitlement, structs.DefaultEntitlement)
	return get[structs.Service](ctx, c, "/v1/services/"+url.PathEscape(entitlement)+"/"+url.PathEscape(id.Name), nil, options)
}

// ServiceWithAllEndpoints returns every page of Service. The pages are read in turn, and the rest is that of the first.
func (c *Client) ServiceWithAllEndpoints(ctx context.Context, id structs.JobID) (structs.Service, error) {
	service, _, err := c.wholeService(ctx, id, "")
	return service, err
}

// wholeService blocks on the first page. Its digest covers the others, so a change while they are read ends the next wait at once.
func (c *Client) wholeService(ctx context.Context, id structs.JobID, cursor string) (structs.Service, Meta, error) {
	service, meta, err := c.Service(ctx, id, ReadOptions{Cursor: cursor, Wait: followWait, Limit: structs.MaxPageLimit})
	for rest := meta; err == nil && rest.NextPage != ""; {
		var page structs.Service
		page, rest, err = c.Service(ctx, id, ReadOptions{Page: rest.NextPage, Limit: structs.MaxPageLimit})
		service.Endpoints = append(service.Endpoints, page.Endpoints...)
	}
	return service, meta, err
}

// FollowService yields a service with all its endpoints, now and after each change, until ctx ends.
// An error does not end it: keep the endpoints that you have, and go on to have it try again.
// Once it has yielded a service it ignores stale answers, which may be older than that.
func (c *Client) FollowService(ctx context.Context, id structs.JobID) iter.Seq2[structs.Service, error] {
	return func(yield func(structs.Service, error) bool) {
		var last structs.Service
		for cursor, known := "", false; ; {
			service, meta, err := c.wholeService(ctx, id, cursor)
			switch {
			case ctx.Err() != nil:
				return

			case meta.Stale && known:
				cursor = ""
				_ = sleep(ctx, maxPause/4)

			case err != nil:
				if cursor, last = "", (structs.Service{}); !yield(last, err) || sleep(ctx, maxPause) != nil {
					return
				}

			default:
				news := service.Digest != last.Digest || !reflect.DeepEqual(service.ServiceSummary, last.ServiceSummary)
				if cursor, last, known = meta.Cursor, service, true; news && !yield(service, nil) {
					return
				}
			}
		}
	}
}
