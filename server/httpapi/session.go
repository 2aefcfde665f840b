package httpapi

import (
	"context"
	"net/http"
	"reflect"
	"strings"

	"github.com/twine/twine/structs"
)

// Tasks reaches into running tasks, on their machines.
type Tasks interface {
	// FindSession says where a session would lead, or why the caller may not open it. For a connection, an empty port is the only one.
	FindSession(by structs.Identity, id structs.JobID, query structs.SessionQuery, connection bool) (structs.SessionTarget, Opener, error)
	JobUsage(ctx context.Context, id structs.JobID, indexes []int) (structs.JobUsage, error)
}

// Opener opens a session that lasts until ctx ends. The request is nil for a connection.
type Opener = func(ctx context.Context, exec *structs.ExecRequest) (structs.SessionLink, error)

func (h *handler) taskRoutes() []route {
	index := parameter{name: "index", kind: kindNumber, most: structs.MaxCount - 1, description: "The task; by default the first that runs"}
	indexes := parameter{name: "index", kind: kindNumber, most: structs.MaxCount - 1, repeated: true, description: "Only these tasks"}

	return []route{
		session(route{
			name: "execInTask", path: jobPath + "/exec", access: accessOperator,
			summary: "Run a command in a task", query: []parameter{index},
		}, false),
		session(route{
			name: "forwardToTask", path: jobPath + "/forward", access: accessOperator,
			summary: "Carry one TCP connection to a task's port",
			query:   []parameter{index, {name: "port", description: "The port's name or number; by default the task's only one"}},
		}, true),
		glance(route{
			name: "getJobUsage", path: jobPath + "/usage", access: accessViewer,
			summary: "Measure what a job's running tasks use, which takes a second", query: []parameter{indexes},
			headers: staleHeaders,
		}, h.getJobUsage),
	}
}

// session completes the row of a GET that becomes a WebSocket. Without the upgrade it
// makes the same checks and names the target, since a browser cannot read why a handshake failed.
func session(r route, connection bool) route {
	r.method, r.headers = http.MethodGet, staleHeaders
	r.response, r.mediaType = reflect.TypeFor[structs.SessionTarget](), mediaJSON
	r.socket = reflect.TypeFor[structs.SessionMessage]()

	r.serve = func(c *call) error {
		id, err := c.jobID()
		if err != nil {
			return err
		}

		c.sync()
		query := structs.SessionQuery{Index: c.number("index"), Port: c.query.Get("port")}
		target, open, err := c.handler.Tasks.FindSession(c.identity, id, query, connection)
		switch {
		case err != nil:
			return err
		case !strings.EqualFold(c.request.Header.Get("Upgrade"), "websocket"):
			return c.sendJSON(http.StatusOK, target)
		}
		return c.serveSocket(id, target, open)
	}
	return r
}

func (h *handler) getJobUsage(c *call) (structs.JobUsage, error) {
	id, err := c.jobID()
	if err != nil {
		return structs.JobUsage{}, err
	}

	release, err := c.hold()
	if err != nil {
		return structs.JobUsage{}, err
	}
	defer release()

	c.sync()
	return h.Tasks.JobUsage(c.context(), id, distinct(c.numbers("index")))
}
