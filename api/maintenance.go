package api

import (
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

const maintenancePath = "/v1/maintenance"

// Maintenance returns the maintenance windows, with the last 100 that are over.
func (c *Client) Maintenance(ctx context.Context, options ReadOptions) ([]structs.Window, Meta, error) {
	return get[[]structs.Window](ctx, c, maintenancePath, nil, options)
}

// ScheduleMaintenance plans a window in which machines lose their network or power.
func (c *Client) ScheduleMaintenance(
	ctx context.Context, request structs.ScheduleMaintenanceRequest, options WriteOptions,
) (structs.Window, error) {
	return write[structs.Window](ctx, c, http.MethodPost, maintenancePath, request, options)
}

// CancelMaintenance calls off a window, or ends now one that has started.
func (c *Client) CancelMaintenance(ctx context.Context, id string, options WriteOptions) (structs.Window, error) {
	if _, err := structs.ParseWindowID(id); err != nil {
		return structs.Window{}, err
	}
	return write[structs.Window](ctx, c, http.MethodPost, maintenancePath+"/"+id+"/cancel", nil, options)
}
