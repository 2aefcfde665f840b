package api

import (
	"context"
	"iter"
	"net/url"

	"github.com/twine/twine/structs"
)

const eventsPath = "/v1/events"

// Events yields events, oldest first. An error is the last thing that it yields.
//
// When the stream breaks it goes on after the last event, on any server. With
// query.Follow it does so until ctx ends.
func (c *Client) Events(ctx context.Context, query structs.EventQuery) iter.Seq2[structs.Event, error] {
	return sequence(ctx, c, func() resumable[structs.Event] {
		position := query
		advance := func(event structs.Event) bool {
			position.After, position.Tail = event.Cursor, nil
			return true
		}

		stream := resumable[structs.Event]{
			path:   eventsPath,
			follow: query.Follow,
			query:  func() url.Values { return eventQuery(position) },
			fresh:  advance,
		}

		// "From now on" must become a cursor, or a break before the first event would lose some.
		if query.Follow && query.After == "" && query.Tail != nil && *query.Tail == 0 {
			stream.prepare = func() error {
				position.Tail = nil
				_, err := readStream(ctx, c, eventsPath, streamQuery(false, new(1)), advance)
				return err
			}
		}
		return stream
	})
}

func eventQuery(q structs.EventQuery) url.Values {
	query := streamQuery(q.Follow, q.Tail)
	setText(query, "after", q.After)
	setText(query, "entitlement", q.Entitlement)
	setText(query, "job", q.Job)
	setText(query, "machine", q.Machine)
	setText(query, "type", q.Type)
	return query
}
