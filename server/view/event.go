package view

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// History is the events of one entitlement or, with no name, of root.
type History struct {
	Entitlement string
	// ID tells the entitlement from a deleted one of the same name, whose events had the same numbers.
	ID uint64
	// Restore tells it from what it was before the cluster was restored, when the same numbers went to other events.
	Restore int64
	// Fleet marks the history of the entitlement's fleet jobs, which is kept apart.
	Fleet  bool
	Events *fsm.Events
}

// key names the history in a cursor.
func (h History) key() string {
	key := strconv.FormatUint(h.ID, 36)
	if h.Restore != 0 {
		key += "@" + strconv.FormatInt(h.Restore, 36)
	}
	if h.Fleet {
		key += "/" + h.Entitlement
	}
	return key
}

// EventReader reads several histories as one. Its cursor is a position in each, which
// means the same on every server and wherever an entitlement lives.
type EventReader struct {
	query     structs.EventQuery
	positions map[string]uint64
	// resumed says that the reader has seen everything up to its positions.
	resumed bool
}

// NewEventReader returns a reader that stands where the query starts.
func NewEventReader(query structs.EventQuery) (*EventReader, error) {
	reader := &EventReader{query: query, positions: map[string]uint64{}, resumed: query.After != ""}
	if !reader.resumed {
		return reader, nil
	}

	data, err := base64.RawURLEncoding.DecodeString(query.After)
	if err != nil || fsm.Unmarshal(data, &reader.positions) != nil || reader.positions == nil {
		return nil, structs.Errorf(structs.CodeInvalid, "the cursor is not one that an event gave")
	}
	return reader, nil
}

// pending is an event that has not been read, and where it stands in its history.
type pending struct {
	history  string
	sequence uint64
	event    structs.Event
}

// Read returns the matching events that the reader has not passed, oldest first.
func (r *EventReader) Read(histories []History) []structs.Event {
	r.keepOnly(histories)

	var queues [][]pending
	matches := 0
	for _, history := range histories {
		queue := r.unread(history)
		for _, next := range queue {
			if r.matches(next.event) {
				matches++
			}
		}
		queues = append(queues, queue)
	}

	skip := 0
	if !r.resumed && r.query.Tail != nil {
		skip = matches - *r.query.Tail
	}
	r.resumed = true

	var events []structs.Event
	for next, ok := takeOldest(queues); ok; next, ok = takeOldest(queues) {
		r.positions[next.history] = next.sequence
		if !r.matches(next.event) {
			continue
		}
		if skip--; skip < 0 {
			next.event.Cursor = base64.RawURLEncoding.EncodeToString(fsm.Marshal(r.positions))
			events = append(events, next.event)
		}
	}
	return events
}

// keepOnly forgets the histories that are gone, so that a cursor does not grow for ever.
func (r *EventReader) keepOnly(histories []History) {
	kept := make(map[string]uint64, len(r.positions))
	for _, history := range histories {
		if position, known := r.positions[history.key()]; known {
			kept[history.key()] = position
		}
	}
	r.positions = kept
}

// missedType is the event that stands for those that were dropped before a reader got to them.
const missedType = "event.missed"

func (r *EventReader) unread(history History) []pending {
	position, dropped := r.positions[history.key()], history.Events.Dropped()

	var queue []pending
	for sequence, event := range history.Events.After(position) {
		if len(queue) == 0 && r.resumed && position < dropped {
			message := fmt.Sprintf("%d events are no longer kept, and were not read", dropped-position)
			missed := structs.Event{Time: event.Time, Type: missedType, Entitlement: history.Entitlement, Message: message}
			queue = append(queue, pending{history: history.key(), sequence: dropped, event: missed})
		}
		queue = append(queue, pending{history: history.key(), sequence: sequence, event: event})
	}

	if !r.resumed && dropped > 0 {
		r.positions[history.key()] = dropped
	}
	return queue
}

// takeOldest removes the oldest of the queues' first events. Each history keeps its own order.
func takeOldest(queues [][]pending) (pending, bool) {
	oldest := -1
	for i, queue := range queues {
		if len(queue) > 0 && (oldest < 0 || queue[0].event.Time.Before(queues[oldest][0].event.Time)) {
			oldest = i
		}
	}
	if oldest < 0 {
		return pending{}, false
	}

	taken := queues[oldest][0]
	queues[oldest] = queues[oldest][1:]
	return taken, true
}

func (r *EventReader) matches(event structs.Event) bool {
	wanted := func(filter, value string) bool { return filter == "" || filter == value }
	noun, _, _ := strings.Cut(event.Type, ".")

	return event.Type == missedType ||
		(wanted(r.query.Entitlement, event.Entitlement) && wanted(r.query.Job, event.Job) &&
			wanted(r.query.Machine, event.Machine) && (wanted(r.query.Type, event.Type) || r.query.Type == noun))
}
