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
func (f *Frontend) Events(ctx context.Context, query structs.EventQuery, scope structs.Scope, emit func([]structs.Event) error) error {
	reader, err := view.NewEventReader(query)
	if err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	added := fsm.Change{Topic: fsm.TopicEvents}
	changed := f.watch(ctx, []fsm.Change{added}, added)

	for first := true; ; first = false {
		// Root's events tell of other entitlements, and so would a cursor's position in their histories.
		histories := slices.DeleteFunc(f.histories(), func(history view.History) bool { return !scope.Covers(history.Entitlement) })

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

func (f *Frontend) histories() []view.History {
	state := f.Replicas.Root.Store.State()
	histories := []view.History{{Events: &state.Events}}

	for record := range state.Entitlements() {
		// One that migrates may be in none of this server's replicas for a moment. A reader must keep its place in it.
		history := view.History{Entitlement: record.Name, ID: record.ID, Events: &fsm.Events{}}
		if entitlement := f.Replicas.StateOf(record.Name).Entitlement(record.Name); entitlement != nil {
			history.ID, history.Events = entitlement.ID, &entitlement.Events
		}
		histories = append(histories, history)
	}
	for member := range fleetjob.Members(f.Replicas.Fleet.Store.State()) {
		histories = append(histories, view.History{Entitlement: member.Name, ID: member.ID, Fleet: true, Events: &member.Events})
	}

	for i := 0; i < len(histories) && state.Cluster != nil && state.Cluster.Restored != nil; i++ {
		histories[i].Restore = state.Cluster.Restored.At.Unix()
	}
	return histories
}
