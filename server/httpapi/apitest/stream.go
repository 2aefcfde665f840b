package apitest

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/twine/twine/structs"
)

// AddEvent appends an event, with a cursor.
func (s *State) AddEvent(event structs.Event) {
	event.Cursor = strconv.Itoa(len(s.Events) + 1)
	s.Events = append(s.Events, event)
}

// JobLogs implements httpapi.Logs. Every job has the same lines, and those of attempt -1 are the previous run.
func (b *Backend) JobLogs(
	ctx context.Context, id structs.JobID, query structs.LogQuery, emit func([]structs.LogLine) error,
) error {
	if !Look(b, func(s *State) bool { return s.Jobs[id] != nil }) {
		return jobNotFound(id)
	}

	matching := func(s *State) []structs.LogLine {
		return slices.DeleteFunc(slices.Clone(s.Logs), func(line structs.LogLine) bool {
			otherTask := len(query.Indexes) > 0 && !slices.Contains(query.Indexes, line.Index)
			return otherTask || query.Previous != (line.Run.Attempt < 0)
		})
	}
	return emitAll(ctx, b, matching, query.Tail, query.Follow, emit)
}

// Events implements httpapi.Events.
func (b *Backend) Events(ctx context.Context, query structs.EventQuery, _ structs.Scope, emit func([]structs.Event) error) error {
	after, _ := strconv.Atoi(query.After)
	differs := func(wanted, got string) bool { return wanted != "" && wanted != got }

	matching := func(s *State) []structs.Event {
		return slices.DeleteFunc(slices.Clone(s.Events[after:]), func(e structs.Event) bool {
			return differs(query.Entitlement, e.Entitlement) || differs(query.Job, e.Job) ||
				differs(query.Machine, e.Machine) || !strings.HasPrefix(e.Type, query.Type)
		})
	}
	return emitAll(ctx, b, matching, query.Tail, query.Follow, emit)
}

func emitAll[T any](
	ctx context.Context, b *Backend, matching func(*State) []T, tail *int, follow bool, emit func([]T) error,
) error {
	items, sent := Look(b, matching), 0
	if tail != nil {
		sent = max(0, len(items)-*tail)
	}

	// The tail is fixed before the watch counts, so a test that sees the watch may add items.
	var changed <-chan struct{}
	if follow {
		changed = b.watch(ctx)
	}

	for {
		items = Look(b, matching)
		if err := emit(items[sent:]); err != nil {
			return err
		}
		sent = len(items)

		if err := Look(b, func(s *State) error { return s.StreamError }); err != nil || !follow {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
}
