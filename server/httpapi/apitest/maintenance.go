package apitest

import (
	"context"
	"slices"

	"github.com/twine/twine/structs"
)

// ListWindows implements httpapi.Windows.
func (b *Backend) ListWindows() []structs.Window {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return slices.Clone(b.state.Windows)
}

// WatchWindows implements httpapi.Windows.
func (b *Backend) WatchWindows(ctx context.Context) <-chan struct{} { return b.WatchMachines(ctx) }

// ScheduleWindow implements httpapi.Windows. The window gets no further unless the test takes it there.
func (b *Backend) ScheduleWindow(
	_ context.Context, key string, request structs.ScheduleMaintenanceRequest,
) (window structs.Window, _ error) {
	err := b.write(key, func(s *State) error {
		window = structs.Window{Selector: request.MachineSelector, Machines: len(request.Names), Outage: structs.Outage{
			ID: structs.WindowID(uint64(len(s.Windows) + 1)), State: structs.WindowScheduled,
			Start: request.Start, Duration: request.Duration, Loses: request.Loses, Reason: request.Reason,
		}}
		s.Windows = append(s.Windows, window)
		return nil
	})
	return window, err
}

// CancelWindow implements httpapi.Windows.
func (b *Backend) CancelWindow(_ context.Context, key string, number uint64) (window structs.Window, _ error) {
	err := b.write(key, func(s *State) error {
		at := slices.IndexFunc(s.Windows, func(each structs.Window) bool { return each.ID == structs.WindowID(number) })
		if at < 0 {
			return structs.Errorf(structs.CodeNotFound, "there is no such window")
		}
		s.Windows[at].State = structs.WindowCancelled
		window = s.Windows[at]
		return nil
	})
	return window, err
}
