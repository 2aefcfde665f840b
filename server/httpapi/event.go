package httpapi

import (
	"context"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func (h *handler) eventRoutes() []route {
	return []route{
		stream(route{
			name: "streamEvents", path: "/v1/events", access: accessViewer, scoped: true,
			summary: "Stream events, oldest first",
			query: []parameter{
				{name: "after", description: "Start after the event with this cursor"},
				{name: "tail", kind: kindNumber, most: api.MaxTail, description: "Start with so many newest events"},
				{name: "follow", kind: kindFlag, description: "Go on with new events"},
				{name: "entitlement", description: "Only events of this entitlement"},
				{name: "job", description: "Only events of jobs with this name"},
				{name: "machine", description: "Only events of this machine"},
				{name: "type", description: `Only this type, such as "task.failed", or this noun, such as "task"`},
			},
		}, h.streamEvents),
	}
}

func (h *handler) streamEvents(ctx context.Context, c *call, emit func([]structs.Event) error) error {
	query := structs.EventQuery{
		After:       c.query.Get("after"),
		Entitlement: c.query.Get("entitlement"),
		Job:         c.query.Get("job"),
		Machine:     c.query.Get("machine"),
		Type:        c.query.Get("type"),
		Tail:        c.number("tail"),
		Follow:      c.flag("follow"),
	}
	if query.After != "" && query.Tail != nil {
		return refuse(structs.CodeInvalid, "tail", `"after" and "tail" both say where to start; give one of them`)
	}
	if err := structs.ValidateEventFilter(query.Type); err != nil {
		return refuse(structs.CodeInvalid, "type", "%v", err)
	}
	return h.Events.Events(ctx, query, c.identity.Scope, emit)
}
