package httpapi

import (
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

// Control is the operator's side of TaskControl.
type Control interface {
	ForceJob(ctx context.Context, key string, id structs.JobID, request structs.ForceRequest) (structs.JobChange, error)
	ControlKeys() structs.ControlKeys
}

func (h *handler) controlRoutes() []route {
	return []route{
		write(route{
			name: "forceJob", method: http.MethodPost, path: jobPath + "/force", access: accessOperator,
			summary: "Overrule a job's controller for the stops that wait",
		}, onJob(h.forceJob)),
		read(route{
			name: "getControlKeys", path: "/v1/control-keys", access: accessToken, scoped: true,
			summary: "List the public keys that verify calls to controllers",
		}, h.watchCluster, h.getControlKeys),
	}
}

func (h *handler) forceJob(ctx context.Context, key string, id structs.JobID, request structs.ForceRequest) (structs.JobChange, error) {
	return h.Control.ForceJob(ctx, key, id, request)
}

func (h *handler) getControlKeys(*call) (structs.ControlKeys, error) {
	return h.Control.ControlKeys(), nil
}
