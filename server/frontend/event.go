package frontend

import (
	"context"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/server/fleetjob"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

// Events emits the events that match the query, oldest first.
func (f *Frontend) Events(ctx context.Context, query structs.EventQuery, emit func([]structs.Event) error) error {
	reader, err := view.NewEventReader(query)
	if err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	added := fsm.Change{Topic: fsm.TopicEvents}
	changed := f.watch(ctx, []fsm.Change{added}, added)

	for first := true; ; first = false {
		histories := []view.History{{Events: &f.Replicas.Root.Store.State().Events}}
		for _, entitlement := range f.entitlements() {
			histories = append(histories, view.History{Entitlement: entitlement.Name, ID: entitlement.ID, Events: &entitlement.Events})
		}
		for member := range fleetjob.Members(f.Replicas.Fleet.Store.State()) {
			histories = append(histories, view.History{Entitlement: member.Name, ID: member.ID, Fleet: true, Events: &member.Events})
		}
		// Root's events tell of other entitlements, and so would a cursor's position in their histories.
		histories = slices.DeleteFunc(histories, func(history view.History) bool { return !query.Scope.Covers(history.Entitlement) })

		if events := reader.Read(histories); first || len(events) > 0 {
			if err := emit(events); err != nil || !query.Follow {
				return err
			}
		}

		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		}
	}
}
