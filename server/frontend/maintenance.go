package frontend

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

// ListWindows returns the maintenance windows, in the order in which they were scheduled.
func (f *Frontend) ListWindows() (windows []structs.Window) {
	for window := range f.Replicas.Root.Store.State().Windows() {
		windows = append(windows, window.Spec)
	}
	return windows
}

// WatchWindows signals when any window may have changed.
func (f *Frontend) WatchWindows(ctx context.Context) <-chan struct{} {
	changed := make(chan struct{}, 1)
	f.Replicas.Root.Store.Watch(ctx, changed, fsm.Change{Topic: root.TopicWindow})
	return changed
}

// ScheduleWindow plans a window.
func (f *Frontend) ScheduleWindow(
	ctx context.Context, key string, request structs.ScheduleMaintenanceRequest,
) (window structs.Window, _ error) {
	err := fsm.Commit(ctx, f.Replicas.Root.Impatient(), fsm.Origin{Key: key}, &root.ScheduleWindow{Request: request}, &window)
	return window, err
}

// CancelWindow calls off a window, or ends now one that has started.
func (f *Frontend) CancelWindow(ctx context.Context, key string, number uint64) (window structs.Window, _ error) {
	err := fsm.Commit(ctx, f.Replicas.Root.Impatient(), fsm.Origin{Key: key}, &root.CancelWindow{Number: number}, &window)
	return window, err
}

var windowsGauge = prometheus.NewDesc("twine_maintenance_windows",
	"Maintenance windows that are not over, by state.", []string{"state"}, nil)

func (f *Frontend) collectWindows(out samples) {
	counts := map[structs.WindowState]float64{}
	for _, window := range f.ListWindows() {
		counts[window.State]++
	}
	for _, state := range []structs.WindowState{
		structs.WindowScheduled, structs.WindowPreparing, structs.WindowActive, structs.WindowReturning,
	} {
		out.gauge(windowsGauge, counts[state], string(state))
	}
}
