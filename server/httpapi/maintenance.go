package httpapi

import (
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

// Windows reads and plans maintenance windows. Its requests are valid.
type Windows interface {
	ListWindows() []structs.Window
	WatchWindows(ctx context.Context) <-chan struct{}
	ScheduleWindow(ctx context.Context, key string, request structs.ScheduleMaintenanceRequest) (structs.Window, error)
	CancelWindow(ctx context.Context, key string, number uint64) (structs.Window, error)
}

const windowsPath = "/v1/maintenance"

func (h *handler) windowRoutes() []route {
	return []route{
		read(route{
			name: "listMaintenance", path: windowsPath, access: accessViewer,
			summary: "List the maintenance windows, with the last 100 that are over",
		}, h.watchWindows, h.listWindows),
		write(route{
			name: "scheduleMaintenance", method: http.MethodPost, path: windowsPath, access: accessAdmin,
			summary: "Plan a window in which machines lose their network or power",
		}, h.scheduleWindow),
		write(route{
			name: "cancelMaintenance", method: http.MethodPost, path: windowsPath + "/{id}/cancel", access: accessAdmin,
			summary: "Call off a maintenance window, or end now one that has started",
		}, h.cancelWindow),
	}
}

func (h *handler) watchWindows(ctx context.Context, _ *call) <-chan struct{} {
	return h.Windows.WatchWindows(ctx)
}

func (h *handler) listWindows(*call) ([]structs.Window, error) {
	return h.Windows.ListWindows(), nil
}

func (h *handler) scheduleWindow(
	ctx context.Context, _ *call, key string, request structs.ScheduleMaintenanceRequest,
) (structs.Window, error) {
	if err := request.Validate(); err != nil {
		return structs.Window{}, err
	}
	return h.Windows.ScheduleWindow(ctx, key, request)
}

func (h *handler) cancelWindow(ctx context.Context, c *call, key string, _ empty) (structs.Window, error) {
	number, err := structs.ParseWindowID(c.pathValue("id"))
	if err != nil {
		return structs.Window{}, err
	}
	return h.Windows.CancelWindow(ctx, key, number)
}
