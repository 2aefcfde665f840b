package apitest

import (
	"context"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// The backend has no application schedulers. It takes their writes, so that a test can see what reaches it.

// ListSchedulers implements httpapi.Schedulers.
func (*Backend) ListSchedulers(string, paging.Page) ([]structs.SchedulerStatus, string, error) {
	return nil, "", nil
}

// WatchSchedulers implements httpapi.Schedulers.
func (b *Backend) WatchSchedulers(ctx context.Context) <-chan struct{} { return b.WatchJobs(ctx) }

// RegisterScheduler implements httpapi.Schedulers.
func (b *Backend) RegisterScheduler(
	_ context.Context, key string, _ structs.SchedulerID, request structs.RegisterSchedulerRequest,
) (structs.Registration, error) {
	return structs.Registration{Fence: 1, Lease: request.Lease}, b.accept(key)
}

// RenewScheduler implements httpapi.Schedulers.
func (*Backend) RenewScheduler(_ context.Context, _ structs.SchedulerID, fence uint64) (structs.Registration, error) {
	return structs.Registration{Fence: fence, Lease: structs.DefaultSchedulerLease}, nil
}

// ResignScheduler implements httpapi.Schedulers.
func (*Backend) ResignScheduler(context.Context, structs.SchedulerID, uint64) error { return nil }

// SchedulerState implements httpapi.Schedulers.
func (*Backend) SchedulerState(
	_ context.Context, _ structs.SchedulerID, _ structs.Scope, _ bool, emit func([]structs.SchedulerUpdate) error,
) error {
	return emit([]structs.SchedulerUpdate{{Reset: true}, {End: &structs.SchedulerMark{}}})
}

// CommitChoices implements httpapi.Schedulers.
func (b *Backend) CommitChoices(
	_ context.Context, key string, _ structs.Identity, _ structs.SchedulerID, request *structs.CommitPlacementsRequest,
) (structs.CommitPlacementsResponse, error) {
	return structs.CommitPlacementsResponse{Placed: len(request.Placements), Commits: 1}, b.accept(key)
}
