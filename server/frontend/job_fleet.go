package frontend

import (
	"context"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/fleetjob"
	"github.com/twine/twine/structs"
)

// fleetSyncTimeout bounds what a write to a shard waits for root, which it can do without.
const fleetSyncTimeout = time.Second

// catchUpWithFleetJobs brings this server up to date with an entitlement's fleet jobs, if it has ever had one and root answers.
func (f *Frontend) catchUpWithFleetJobs(ctx context.Context, entitlement string) {
	if f.Replicas.Fleet.Store.State().Entitlement(entitlement) == nil || f.Replicas.Root.Leader() == "" {
		return
	}

	ctx, cancel := context.WithTimeout(ctx, fleetSyncTimeout)
	defer cancel()
	_ = f.Replicas.Root.Sync(ctx)
}

// routeFleetSubmit is routeSubmit for fleet jobs. It makes their store ready for them.
func (f *Frontend) routeFleetSubmit(ctx context.Context, entitlement string, jobs []structs.Job) (fsm.Log, error) {
	if err := f.Replicas.Sync(ctx, entitlement); err != nil {
		return nil, err
	}
	held, err := f.route(ctx, entitlement, func(e *shard.Entitlement) error { return e.CheckSubmit(nil) })
	if err != nil {
		return nil, err
	}
	if err := checkScopes(held.Store, jobs); err != nil {
		return nil, err
	}

	log := f.Replicas.Fleet.Impatient()
	for _, command := range append(fleetjob.Read(f.Replicas).Prepare(entitlement), f.copySecrets(entitlement, jobs)...) {
		if err := fsm.Commit(ctx, log, fsm.Origin{}, command, nil); err != nil {
			return nil, err
		}
	}
	return log, nil
}

// preparedFleetStore returns a private copy of the fleet jobs' store, as a submit to the entitlement would find it.
func (f *Frontend) preparedFleetStore(entitlement string, jobs []structs.Job, now time.Time) (*shard.Store, error) {
	store, world := f.Replicas.Fleet.Store.Copy(), fleetjob.Read(f.Replicas)
	world.Fleet = store.State()

	for _, command := range append(world.Prepare(entitlement), f.copySecrets(entitlement, jobs)...) {
		entry := fsm.Entry{Index: store.Applied() + 1, Time: now, Data: fsm.Encode(fsm.Origin{}, command)}
		if _, err := store.Apply([]fsm.Entry{entry}); err != nil {
			return nil, err
		}
	}
	return store, nil
}

// change commits a command about one job, wherever that is stored. Whether the job exists is left to
// the stores, which alone can tell a repeated delete from a wrong name.
func (f *Frontend) change(
	ctx context.Context, key string, id structs.JobID, command shard.Command, check func(*shard.Entitlement) error,
) (structs.JobChange, error) {
	if _, job := f.Replicas.Fleet.Store.State().Job(id); job != nil {
		if change, err := f.changeFleetJob(ctx, key, command); structs.CodeOf(err) != structs.CodeNotFound || f.hasFleetJob(ctx, id) {
			return change, err
		}
	}

	change, err := f.changeInShard(ctx, key, id, command, check)
	if structs.CodeOf(err) != structs.CodeNotFound {
		return change, err
	}

	// This server may lag behind a fleet job's creation, or the job may have gone with an earlier try of this request.
	if f.Replicas.Root.Sync(ctx) == nil && f.Replicas.Fleet.Store.State().Entitlement(id.Entitlement) != nil {
		if change, err := f.changeFleetJob(ctx, key, command); structs.CodeOf(err) != structs.CodeNotFound {
			return change, err
		}
	}
	return change, err
}

func (f *Frontend) hasFleetJob(ctx context.Context, id structs.JobID) bool {
	f.catchUpWithFleetJobs(ctx, id.Entitlement)
	_, job := f.Replicas.Fleet.Store.State().Job(id)
	return job != nil
}

func (f *Frontend) changeFleetJob(ctx context.Context, key string, command shard.Command) (change structs.JobChange, err error) {
	if err := f.CheckWrite(); err != nil {
		return change, err
	}
	err = fsm.Commit(ctx, f.Replicas.Fleet.Impatient(), fsm.Origin{Key: key + "/0"}, command, &change)
	return change, err
}

// checkNoFleetJobs refuses to delete an entitlement that has one, which its shard cannot know.
func (f *Frontend) checkNoFleetJobs(ctx context.Context, name string) error {
	if err := f.Replicas.Root.Sync(ctx); err != nil {
		return err
	}
	if member := f.Replicas.Fleet.Store.State().Entitlement(name); member != nil {
		return member.CheckClose()
	}
	return nil
}
