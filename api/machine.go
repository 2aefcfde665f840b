package api

import (
	"context"
	"net/url"

	"github.com/twine/twine/structs"
)

// Machines returns one page of the machines.
func (c *Client) Machines(ctx context.Context, options ReadOptions) ([]structs.MachineSummary, Meta, error) {
	return get[[]structs.MachineSummary](ctx, c, "/v1/machines", nil, options)
}

// AllMachines returns every page of Machines.
func (c *Client) AllMachines(ctx context.Context) ([]structs.MachineSummary, error) {
	return allPages(func(options ReadOptions) ([]structs.MachineSummary, Meta, error) {
		return c.Machines(ctx, options)
	})
}

// MachineStatus describes a machine, with its facts and tasks.
func (c *Client) MachineStatus(
	ctx context.Context, name string, options ReadOptions,
) (structs.MachineStatus, Meta, error) {
	return get[structs.MachineStatus](ctx, c, "/v1/machines/"+url.PathEscape(name), nil, options)
}
