package httpapi

import (
	"cmp"
	"context"
	"net/http"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// Schedulers serves application schedulers. Its requests are valid.
type Schedulers interface {
	// ListSchedulers lists every entitlement when given none.
	ListSchedulers(entitlement string, page paging.Page) (schedulers []structs.SchedulerStatus, next string, err error)
	WatchSchedulers(ctx context.Context) <-chan struct{}

	RegisterScheduler(
		ctx context.Context, key string, id structs.SchedulerID, request structs.RegisterSchedulerRequest,
	) (structs.Registration, error)
	RenewScheduler(ctx context.Context, id structs.SchedulerID, fence uint64) (structs.Registration, error)
	ResignScheduler(ctx context.Context, id structs.SchedulerID, fence uint64) error

	SchedulerState(
		ctx context.Context, id structs.SchedulerID, scope structs.Scope, follow bool, emit func([]structs.SchedulerUpdate) error,
	) error
	CommitChoices(
		ctx context.Context, key string, by structs.Identity, id structs.SchedulerID, request *structs.CommitPlacementsRequest,
	) (structs.CommitPlacementsResponse, error)
}

const schedulerPath = "/v1/schedulers/{entitlement}/{name}"

func (h *handler) schedulerRoutes() []route {
	return []route{
		read(paged(route{
			name: "listSchedulers", path: "/v1/schedulers", access: accessViewer, scoped: true,
			summary: "List the application schedulers that have registered, or that a job names",
			query:   []parameter{{name: "entitlement", description: "Only the schedulers of this entitlement"}},
		}), func(ctx context.Context, _ *call) <-chan struct{} { return h.Schedulers.WatchSchedulers(ctx) }, h.listSchedulers),
		write(route{
			name: "registerScheduler", method: http.MethodPost, path: schedulerPath + "/register", access: accessDeployer,
			summary: "Become the active instance of a scheduler, unless another is",
		}, h.registerScheduler),
		write(route{
			name: "renewScheduler", method: http.MethodPost, path: schedulerPath + "/renew", access: accessDeployer, quiet: true,
			summary: "Start the lease of a scheduler's active instance anew",
		}, h.renewScheduler),
		write(route{
			name: "resignScheduler", method: http.MethodPost, path: schedulerPath + "/resign", access: accessDeployer,
			summary: "End the registration of a scheduler's instance",
		}, h.resignScheduler),
		stream(route{
			name: "streamSchedulerState", path: schedulerPath + "/state", access: accessDeployer,
			summary: "Stream the machines, jobs and tasks that a scheduler may see, with the tasks that wait for it",
			query:   []parameter{{name: "follow", kind: kindFlag, description: "Go on with each change"}},
		}, h.streamSchedulerState),
		write(route{
			name: "commitPlacements", method: http.MethodPost, path: schedulerPath + "/commit", access: accessDeployer,
			summary: "Commit a scheduler's placements and preemptions, and give the conflicts",
		}, h.commitPlacements),
	}
}

func (c *call) schedulerID() (structs.SchedulerID, error) {
	id := structs.SchedulerID{Entitlement: c.pathValue("entitlement"), Name: c.pathValue("name")}
	return id, cmp.Or(structs.ValidateName("entitlement", id.Entitlement), structs.ValidateSchedulerName(id.Name))
}

func (h *handler) listSchedulers(c *call) (schedulers []structs.SchedulerStatus, err error) {
	schedulers, c.next, err = h.Schedulers.ListSchedulers(c.query.Get("entitlement"), c.page)
	return schedulers, err
}

func (h *handler) registerScheduler(
	ctx context.Context, c *call, key string, request structs.RegisterSchedulerRequest,
) (structs.Registration, error) {
	id, err := c.schedulerID()
	request.Lease = cmp.Or(request.Lease, structs.DefaultSchedulerLease)
	if err := cmp.Or(err, request.Validate()); err != nil {
		return structs.Registration{}, err
	}
	return h.Schedulers.RegisterScheduler(ctx, key, id, request)
}

func (h *handler) renewScheduler(
	ctx context.Context, c *call, _ string, request structs.RenewSchedulerRequest,
) (structs.Registration, error) {
	id, err := c.schedulerID()
	if err := cmp.Or(err, needFence(request.Fence)); err != nil {
		return structs.Registration{}, err
	}
	return h.Schedulers.RenewScheduler(ctx, id, request.Fence)
}

func (h *handler) resignScheduler(ctx context.Context, c *call, _ string, request structs.ResignSchedulerRequest) (empty, error) {
	id, err := c.schedulerID()
	if err := cmp.Or(err, needFence(request.Fence)); err != nil {
		return empty{}, err
	}
	return empty{}, h.Schedulers.ResignScheduler(ctx, id, request.Fence)
}

func needFence(fence uint64) error {
	if fence == 0 {
		return refuse(structs.CodeInvalid, "fence", "fence is missing: give the one that registering has answered with")
	}
	return nil
}

func (h *handler) streamSchedulerState(ctx context.Context, c *call, emit func([]structs.SchedulerUpdate) error) error {
	id, err := c.schedulerID()
	if err != nil {
		return err
	}
	return h.Schedulers.SchedulerState(ctx, id, c.identity.Scope, c.flag("follow"), emit)
}

func (h *handler) commitPlacements(
	ctx context.Context, c *call, key string, request structs.CommitPlacementsRequest,
) (structs.CommitPlacementsResponse, error) {
	id, err := c.schedulerID()
	if err := cmp.Or(err, needFence(request.Fence), request.Validate()); err != nil {
		return structs.CommitPlacementsResponse{}, err
	}
	for _, choice := range request.Placements {
		for _, victim := range choice.Preempt {
			if err := c.reach(victim.Entitlement); err != nil {
				return structs.CommitPlacementsResponse{}, err
			}
		}
	}

	return h.Schedulers.CommitChoices(ctx, key, c.identity, id, &request)
}
