package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/twine/twine/structs"
)

// The calls here serve the web pages, and any other program that wants the same summaries.

// FleetMap sums up the machines of a domain.
func (c *Client) FleetMap(ctx context.Context, query structs.FleetQuery, options ReadOptions) (structs.FleetMap, Meta, error) {
	values := url.Values{}
	setText(values, "path", query.Path)
	if query.Job != nil {
		values.Set("job", query.Job.String())
	}
	if query.Cells != 0 {
		values.Set("cells", strconv.Itoa(query.Cells))
	}
	return get[structs.FleetMap](ctx, c, "/v1/fleet", values, options)
}

// Operations returns one page of the stops that wait in an entitlement, or in all if it is empty.
func (c *Client) Operations(ctx context.Context, entitlement string, options ReadOptions) ([]structs.WaitingOperation, Meta, error) {
	query := url.Values{}
	setText(query, "entitlement", entitlement)
	return get[[]structs.WaitingOperation](ctx, c, "/v1/operations", query, options)
}

// EntitlementHistory says how many machines an entitlement has held, as far back as the server that answers remembers.
func (c *Client) EntitlementHistory(ctx context.Context, name string) (structs.EntitlementHistory, error) {
	history, _, err := get[structs.EntitlementHistory](ctx, c, "/v1/entitlements/"+url.PathEscape(name)+"/history", nil, ReadOptions{})
	return history, err
}

// ParseJobs has a server turn a job file into jobs. It changes nothing.
func (c *Client) ParseJobs(ctx context.Context, request structs.ParseJobsRequest, options WriteOptions) (structs.ParseJobsResponse, error) {
	return write[structs.ParseJobsResponse](ctx, c, http.MethodPost, "/v1/jobs/parse", request, options)
}

// CreatePageLink returns a code that signs one browser in to the web pages, as the client's token.
func (c *Client) CreatePageLink(ctx context.Context, options WriteOptions) (structs.PageLink, error) {
	return write[structs.PageLink](ctx, c, http.MethodPost, "/v1/page-links", nil, options)
}

// UsePageLink trades a link's code for a token, once. The client does not take up the new token.
func (c *Client) UsePageLink(ctx context.Context, request structs.UsePageLinkRequest, options WriteOptions) (structs.PageToken, error) {
	return write[structs.PageToken](ctx, c, http.MethodPost, signInPath+"/link", request, options)
}
