package frontend

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/delegation"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

// grantTimeout bounds how long a commit waits for root, and then for what that has granted to reach the shard.
const grantTimeout = 3 * time.Second

// ListSchedulers returns a page of one entitlement's application schedulers, or of all.
func (f *Frontend) ListSchedulers(only string, page paging.Page) ([]structs.SchedulerStatus, string, error) {
	return pageOfRows(f, only, page, func(e *shard.Entitlement, after string, yield func(string, structs.SchedulerStatus) bool) {
		for _, status := range view.Schedulers(e) {
			if status.Name > after && !yield(status.Name, status) {
				return
			}
		}
	})
}

// WatchSchedulers signals when any scheduler's status may have changed.
func (f *Frontend) WatchSchedulers(ctx context.Context) <-chan struct{} {
	return f.watch(ctx, nil, fsm.Change{Topic: shard.TopicScheduler}, fsm.Change{Topic: shard.TopicJob})
}

// RegisterScheduler makes an instance the active one. It is not refused before the log, since a repeat must get its first answer.
func (f *Frontend) RegisterScheduler(
	ctx context.Context, key string, id structs.SchedulerID, request structs.RegisterSchedulerRequest,
) (registration structs.Registration, err error) {
	err = f.commitFor(ctx, id, key+"/0", &shard.RegisterScheduler{Scheduler: id, Request: request}, &registration)
	return registration, err
}

// RenewScheduler starts the active instance's lease anew. A repeat is harmless, so its answer is not remembered.
func (f *Frontend) RenewScheduler(
	ctx context.Context, id structs.SchedulerID, fence uint64,
) (registration structs.Registration, err error) {
	err = f.commitFor(ctx, id, "", &shard.RenewScheduler{Scheduler: id, Fence: fence}, &registration)
	return registration, err
}

// ResignScheduler ends a registration, if that is not over already.
func (f *Frontend) ResignScheduler(ctx context.Context, id structs.SchedulerID, fence uint64) error {
	return f.commitFor(ctx, id, "", &shard.EndScheduler{Scheduler: id, Fence: fence}, nil)
}

func (f *Frontend) commitFor(ctx context.Context, id structs.SchedulerID, key string, command shard.Command, result any) error {
	if _, err := f.route(ctx, id.Entitlement, nil); err != nil {
		return err
	}
	return fsm.Commit(ctx, f.Replicas.Home(id.Entitlement), fsm.Origin{Key: key}, command, result)
}

// CommitChoices commits a scheduler's placements, once root has granted the machines and watts that they need.
func (f *Frontend) CommitChoices(
	ctx context.Context, key string, by structs.Identity, id structs.SchedulerID, request *structs.CommitPlacementsRequest,
) (result structs.CommitPlacementsResponse, err error) {
	held, err := f.route(ctx, id.Entitlement, nil)
	if err != nil {
		return result, err
	}
	if err := held.Sync(ctx); err != nil {
		return result, err
	}

	pool, member := f.Replicas.Root.Store.State(), f.Replicas.StateOf(id.Entitlement).Entitlement(id.Entitlement)
	switch {
	case member == nil || pool.Entitlement(member.Owner.Name) == nil:
		return result, replica.ErrStarting
	case pool.Held():
		return result, structs.Errorf(structs.CodeUnavailable, "the cluster has been restored, and places nothing until `twine operator resume`")
	}

	commit := delegation.Commit{Pool: pool, Member: member, Scheduler: id.Name, Role: limitOf(by), Request: request, Now: time.Now()}
	command, claim := commit.Prepare()
	f.awaitGrants(ctx, command, claim)

	err = fsm.Commit(ctx, f.Replicas.Home(id.Entitlement), fsm.Origin{Key: key + "/0"}, command, &result)
	return result, err
}

// awaitGrants reports no failure: the shard refuses the placements that lack their grants, and keeps the others.
func (f *Frontend) awaitGrants(ctx context.Context, command *shard.CommitChoices, claim root.Claim) {
	ctx, cancel := context.WithTimeout(ctx, grantTimeout)
	defer cancel()

	var granted root.ClaimResult
	if claim.Steps() > 0 && f.Replicas.Root.Leader() != "" {
		_ = fsm.Commit(ctx, f.Replicas.Root, fsm.Origin{}, &root.ClaimMachines{Claims: []root.Claim{claim}}, &granted)
	}

	name := command.Scheduler.Entitlement
	arrived := func() bool {
		pool, member := f.Replicas.Root.Store.State(), f.Replicas.StateOf(name).Entitlement(name)
		return pool.Sequence >= granted.Sequence && member != nil && delegation.Arrived(pool, member, command)
	}
	if arrived() {
		return
	}

	// A claim that root has refused whole changes no machine, and so signals nothing.
	changed := f.watch(ctx, []fsm.Change{{Topic: broker.TopicMachine}}, fsm.Change{Topic: shard.TopicMachine})
	for !arrived() && ctx.Err() == nil {
		pace.Wait(ctx, changed, time.Now().Add(pace.RetryPause))
	}
}

var (
	schedulerLabels = []string{"entitlement", "scheduler"}

	schedulerActive = prometheus.NewDesc("twine_application_scheduler_active",
		"Whether an application scheduler has an active instance.", schedulerLabels, nil)
	schedulerWaiting = prometheus.NewDesc("twine_application_scheduler_waiting_tasks",
		"Tasks without a machine in the jobs that an application scheduler has charge of.", schedulerLabels, nil)
	schedulerChoices = prometheus.NewDesc("twine_application_scheduler_placements_total",
		"Placements that an application scheduler has committed, by result.", []string{"entitlement", "scheduler", "result"}, nil)
)

func (f *Frontend) collectSchedulers(out samples) {
	for _, e := range f.entitlements() {
		for _, s := range view.Schedulers(e) {
			active := 0.0
			if s.Active {
				active = 1
			}
			out.gauge(schedulerActive, active, e.Name, s.Name)
			out.gauge(schedulerWaiting, float64(s.Waiting), e.Name, s.Name)

			for outcome, count := range map[string]uint64{"placed": s.Placed, "reserved": s.Reserved, "conflict": s.Conflicts} {
				out.counter(schedulerChoices, float64(count), e.Name, s.Name, outcome)
			}
		}
	}
}
