package httpapi

import (
	"context"
	"net/http"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// Control is the operator's side of TaskControl.
type Control interface {
	ForceJob(ctx context.Context, key string, id structs.JobID, request structs.ForceJobRequest) (structs.JobChange, error)
	ControlKeys() structs.ControlKeys
	// ListOperations lists every entitlement when given none.
	ListOperations(entitlement string, page paging.Page) (operations []structs.WaitingOperation, next string, err error)
}

func (h *handler) controlRoutes() []route {
	return []route{
		write(route{
			name: "forceJob", method: http.MethodPost, path: jobPath + "/force", access: accessOperator,
			summary: "Overrule a job's controller for the stops that wait",
		}, onJob(h.forceJob)),
		read(paged(route{
			name: "listOperations", path: "/v1/operations", access: accessViewer, scoped: true,
			summary: "List the stops that wait, with what holds each",
			query:   []parameter{{name: "entitlement", description: "Only those of this entitlement's tasks"}},
		}), h.watchJobs, h.listOperations),
		read(route{
			name: "getControlKeys", path: "/v1/control-keys", access: accessToken, scoped: true,
			summary: "List the public keys that verify calls to controllers",
		}, h.watchCluster, h.getControlKeys),
	}
}

func (h *handler) forceJob(ctx context.Context, key string, id structs.JobID, request structs.ForceJobRequest) (structs.JobChange, error) {
	return h.Control.ForceJob(ctx, key, id, request)
}

func (h *handler) getControlKeys(*call) (structs.ControlKeys, error) {
	return h.Control.ControlKeys(), nil
}

func (h *handler) listOperations(c *call) (operations []structs.WaitingOperation, err error) {
	operations, c.next, err = h.Control.ListOperations(c.query.Get("entitlement"), c.page)
	for i := range operations {
		operations[i].Operation = *scopeOperation(c.identity.Scope, &operations[i].Operation)
	}
	return operations, err
}
