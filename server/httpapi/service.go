package httpapi

import (
	"context"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// Services reads the endpoints of jobs.
type Services interface {
	// ListServices lists every entitlement when given none.
	ListServices(entitlement string, page paging.Page) (services []structs.ServiceSummary, next string, err error)
	// Service returns one page of the job's endpoints.
	Service(id structs.JobID, page paging.Page) (service structs.Service, next string, err error)
	WatchServices(ctx context.Context) <-chan struct{}
	WatchService(ctx context.Context, id structs.JobID) <-chan struct{}
}

func (h *handler) serviceRoutes() []route {
	return []route{
		read(paged(route{
			name: "listServices", path: "/v1/services", access: accessViewer, scoped: true,
			summary: "List the jobs that have ports, with how many endpoints each has",
			query:   []parameter{{name: "entitlement", description: "Only the services of this entitlement"}},
		}), h.watchServices, h.listServices),
		read(paged(route{
			name: "getService", path: "/v1/services/{entitlement}/{name}", access: accessViewer,
			summary: "Give a page of the endpoints that a job's clients should use",
		}), h.watchService, h.getService),
	}
}

func (h *handler) watchServices(ctx context.Context, _ *call) <-chan struct{} {
	return h.Services.WatchServices(ctx)
}

func (h *handler) watchService(ctx context.Context, c *call) <-chan struct{} {
	id, err := c.jobID()
	if err != nil {
		return nil // The read refuses it before any waiting.
	}
	return h.Services.WatchService(ctx, id)
}

func (h *handler) listServices(c *call) (services []structs.ServiceSummary, err error) {
	services, c.next, err = h.Services.ListServices(c.query.Get("entitlement"), c.page)
	return services, err
}

func (h *handler) getService(c *call) (service structs.Service, err error) {
	id, err := c.jobID()
	if err == nil {
		service, c.next, err = h.Services.Service(id, c.page)
	}
	return service, err
}
