package httpapi

import (
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

// Schedules runs scheduled jobs out of turn.
type Schedules interface {
	LaunchJob(ctx context.Context, key string, id structs.JobID) (structs.JobChange, error)
}

func (h *handler) scheduleRoutes() []route {
	launch := func(ctx context.Context, key string, id structs.JobID, _ empty) (structs.JobChange, error) {
		return h.Schedules.LaunchJob(ctx, key, id)
	}
	return []route{
		write(route{
			name: "launchJob", method: http.MethodPost, path: jobPath + "/launch", access: accessDeployer,
			summary: "Run a scheduled job now",
		}, onJob(launch)),
	}
}
