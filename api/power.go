package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/twine/twine/structs"
)

// PowerDomains returns the tree of power domains, each before those in it.
func (c *Client) PowerDomains(ctx context.Context, filter structs.PowerQuery, options ReadOptions) ([]structs.PowerStatus, Meta, error) {
	query := url.Values{}
	if filter.All {
		query.Set("all", "true")
	}
	return get[[]structs.PowerStatus](ctx, c, "/v1/power", query, options)
}

// ApplyPower sets and removes the limits of power domains.
func (c *Client) ApplyPower(
	ctx context.Context, request structs.ApplyPowerRequest, options WriteOptions,
) (structs.ApplyPowerResponse, error) {
	return write[structs.ApplyPowerResponse](ctx, c, http.MethodPost, "/v1/power", request, options)
}

// PostPowerReadings says what meters read of domains that have limits.
func (c *Client) PostPowerReadings(ctx context.Context, request structs.PostPowerReadingsRequest, options WriteOptions) error {
	return writeOnly(ctx, c, http.MethodPost, "/v1/power/readings", request, options)
}

// MachinePower returns a machine's model and its newest reading.
func (c *Client) MachinePower(ctx context.Context, name string, options ReadOptions) (structs.MachinePower, Meta, error) {
	return get[structs.MachinePower](ctx, c, machinePath(name)+"/power", nil, options)
}

// RebalancePlan returns what the rebalancer would do for an entitlement now.
func (c *Client) RebalancePlan(ctx context.Context, entitlement string, options ReadOptions) (structs.RebalancePlan, Meta, error) {
	return get[structs.RebalancePlan](ctx, c, "/v1/entitlements/"+url.PathEscape(entitlement)+"/rebalance", nil, options)
}
