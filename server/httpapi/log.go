package httpapi

import (
	"context"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

func (h *handler) logRoutes() []route {
	return []route{
		stream(route{
			name: "streamJobLogs", path: jobPath + "/logs", access: accessViewer,
			summary: "Stream the logs of a job's tasks, merged by time",
			query: []parameter{
				{
					name: "index", kind: kindNumber, most: structs.MaxCount - 1, repeated: true,
					description: "Only these tasks",
				},
				{name: "tail", kind: kindNumber, most: api.MaxTail, description: "The most past lines for each task"},
				{name: "follow", kind: kindFlag, description: "Go on with new lines and later runs"},
				{name: "previous", kind: kindFlag, description: "Read the run before the current one"},
			},
		}, h.streamJobLogs),
	}
}

func (h *handler) streamJobLogs(ctx context.Context, c *call, emit func([]structs.LogLine) error) error {
	id, err := c.jobID()
	if err != nil {
		return err
	}

	query := structs.LogQuery{
		Indexes:  distinct(c.numbers("index")),
		Previous: c.flag("previous"),
		Follow:   c.flag("follow"),
		Tail:     c.number("tail"),
	}
	if query.Previous && query.Follow {
		return refuse(structs.CodeInvalid, "follow", "the previous run has ended, so it cannot be followed")
	}
	return h.Logs.JobLogs(ctx, id, query, emit)
}
