package api

import (
	"context"
	"net/url"

	"github.com/twine/twine/structs"
)

func machinePath(name string) string { return "/v1/machines/" + url.PathEscape(name) }

// Machines returns one page of the machines that match.
func (c *Client) Machines(
	ctx context.Context, filter structs.MachineQuery, options ReadOptions,
) ([]structs.MachineSummary, Meta, error) {
	query := url.Values{}
	setText(query, "entitlement", filter.Entitlement)
	setText(query, "state", string(filter.State))
	setText(query, "path", filter.Path)
	return get[[]structs.MachineSummary](ctx, c, "/v1/machines", query, options)
}

// AllMachines returns every page of Machines.
func (c *Client) AllMachines(ctx context.Context, filter structs.MachineQuery) ([]structs.MachineSummary, error) {
	return allPages(func(options ReadOptions) ([]structs.MachineSummary, Meta, error) {
		return c.Machines(ctx, filter, options)
	})
}

// MachineStatus describes a machine, with its facts and tasks.
func (c *Client) MachineStatus(
	ctx context.Context, name string, options ReadOptions,
) (structs.MachineStatus, Meta, error) {
	return get[structs.MachineStatus](ctx, c, machinePath(name), nil, options)
}
