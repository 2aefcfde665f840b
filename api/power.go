package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/twine/twine/structs"
)

// Power returns the tree of power domains, each before those in it. Without all, it leaves out most that have no limit.
func (c *Client) Power(ctx context.Context, all bool, options ReadOptions) ([]structs.PowerStatus, Meta, error) {
	query := url.Values{}
	if all {
		query.Set("all", "true")
	}
	return get[[]structs.PowerStatus](ctx, c, "/v1/power", query, options)
}

// ApplyPower sets and removes the limits of power domains.
func (c *Client) ApplyPower(ctx context.Context, request structs.PowerRequest, options WriteOptions) (structs.PowerResponse, error) {
	return write[structs.PowerResponse](ctx, c, http.MethodPost, "/v1/power", request, options)
}

// PostPowerReadings says what meters read of domains that have limits.
func (c *Client) PostPowerReadings(ctx context.Context, readings []structs.MeterReading, options WriteOptions) error {
	_, err := write[struct{}](ctx, c, http.MethodPost, "/v1/power/readings", structs.MeterRequest{Readings: readings}, options)
	return err
}

// MachinePower returns a machine's model and its newest reading.
func (c *Client) MachinePower(ctx context.Context, name string, options ReadOptions) (structs.MachinePower, Meta, error) {
	return get[structs.MachinePower](ctx, c, "/v1/power/machines/"+url.PathEscape(name), nil, options)
}

// RebalancePlan returns what the rebalancer would do for an entitlement now.
func (c *Client) RebalancePlan(ctx context.Context, entitlement string, options ReadOptions) (structs.RebalancePlan, Meta, error) {
	return get[structs.RebalancePlan](ctx, c, "/v1/entitlements/"+url.PathEscape(entitlement)+"/rebalance", nil, options)
}
