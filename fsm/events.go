package fsm

import (
	"iter"

	"github.com/twine/twine/structs"
)

// MaxEvents is how many events one Events keeps.
const MaxEvents = 10_000

// TopicEvents changes when an event is added.
const TopicEvents Topic = "events"

// Events is a bounded history, numbered from 1.
type Events struct {
	rows Map[uint64, *eventRow]
	last uint64
}

type eventRow struct {
	Sequence uint64        `codec:"sequence"`
	Event    structs.Event `codec:"event"`
}

// Fork returns a copy that can be changed.
func (e *Events) Fork() Events { return Events{rows: e.rows.Fork(), last: e.last} }

// Add records an event at the step's time.
func (e *Events) Add(step *Step, event structs.Event) {
	event.Time = step.Now
	e.add(&eventRow{Sequence: e.last + 1, Event: event})
	step.Changed(Change{Topic: TopicEvents})
}

func (e *Events) add(row *eventRow) {
	e.rows.Set(row.Sequence, row)
	e.last = row.Sequence
	if e.rows.Len() > MaxEvents {
		e.rows.Delete(e.last - MaxEvents)
	}
}

// After yields the kept events whose numbers are greater than after.
func (e *Events) After(after uint64) iter.Seq2[uint64, structs.Event] {
	return func(yield func(uint64, structs.Event) bool) {
		for sequence, row := range e.rows.After(after) {
			if !yield(sequence, row.Event) {
				return
			}
		}
	}
}

// Dropped returns the number of the newest event that is no longer kept, or 0.
func (e *Events) Dropped() uint64 { return e.last - uint64(e.rows.Len()) }

// EventsTable returns the table of a state's Events.
func EventsTable[S any](of func(*S) *Events) Table[S] {
	return TableOf("events",
		func(state *S) iter.Seq[*eventRow] { return of(state).rows.Values() },
		func(state *S, row *eventRow) error {
			of(state).add(row)
			return nil
		})
}
