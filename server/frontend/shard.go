package frontend

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

// Shards lists the shards.
func (f *Frontend) Shards() []structs.Shard {
	state := f.Replicas.Root.Store.State()
	shards := view.Shards(state, f.entitlements())

	for i := range shards {
		listed, group := &shards[i], f.Replicas.Group(shards[i].Name)
		if leader := state.Server(group.Leader()); leader != nil {
			listed.Leader = leader.Name
		}
		for _, server := range state.Servers() {
			if !votes(group, server.ID) {
				continue
			}
			if listed.Servers = append(listed.Servers, server.Name); !f.Alive(server.ID) {
				listed.Away = append(listed.Away, server.Name)
			}
		}
		for _, name := range listed.Entitlements {
			if migration := f.underway(name); migration != nil && state.Entitlement(name).Spec.Parent == "" {
				listed.Migrations = append(listed.Migrations, *migration)
			}
		}
	}
	return shards
}

// CreateShard makes an empty shard, and waits a short while for it to be ready.
func (f *Frontend) CreateShard(ctx context.Context, key string, request structs.CreateShardRequest) (structs.Shard, error) {
	command := &root.CreateShard{Request: request}
	command.Away = slices.DeleteFunc(f.Replicas.Root.Store.State().ServerIDs(), func(id string) bool { return f.Answers(ctx, id) })
	if err := fsm.Commit(ctx, f.Replicas.Root.Impatient(), fsm.Origin{Key: key}, command, nil); err != nil {
		return structs.Shard{}, err
	}

	f.settle(ctx, func(state *root.State) bool {
		return state.Shard(request.Name) == nil || state.Shard(request.Name).Founder == ""
	})
	if record := f.Replicas.Root.Store.State().Shard(request.Name); record != nil && record.Founder == "" {
		_ = f.Replicas.Group(request.Name).Sync(ctx) // Without it, the answer may only lack a voter.
	}

	for _, listed := range f.Shards() {
		if listed.Name == request.Name {
			return listed, nil
		}
	}
	return structs.Shard{Name: request.Name, Replicas: request.Replicas, Region: request.Region}, nil
}

// DeleteShard removes a shard that has no entitlement.
func (f *Frontend) DeleteShard(ctx context.Context, key, name string) error {
	return fsm.Commit(ctx, f.Replicas.Root.Impatient(), fsm.Origin{Key: key}, &root.DeleteShard{Name: name}, nil)
}

// MigrateEntitlement begins to move an entitlement to another shard, or calls that off.
func (f *Frontend) MigrateEntitlement(ctx context.Context, key, name, to string) (structs.Migration, error) {
	if held, err := f.Replicas.ShardOf(name); err == nil && held.Name != to {
		if err := f.checkMigration(ctx, name, held, f.Replicas.Shard(to)); err != nil {
			return structs.Migration{}, err
		}
	}

	command := &root.BeginMigration{Entitlement: name, To: to}
	if err := fsm.Commit(ctx, f.Replicas.Root.Impatient(), fsm.Origin{Key: key}, command, nil); err != nil {
		return structs.Migration{}, err
	}
	if err := f.Replicas.Root.Sync(ctx); err != nil {
		return structs.Migration{}, err
	}

	status, err := f.Migration(name)
	if warning := regionWarning(f.Replicas.Root.Store.State(), name, to); warning != "" {
		status.Warnings = []string{warning}
	}
	return status, err
}

// regionWarning says so if the shard is for a region, and the entitlement does not live only there.
func regionWarning(state *root.State, name, to string) string {
	record, target := state.Entitlement(name), state.Shard(to)
	if record == nil || target == nil || target.Region == "" || target.Region == record.Spec.Region() {
		return ""
	}
	return fmt.Sprintf("shard %s is for region %s, and entitlement %s does not live only there: "+
		"its tasks elsewhere are placed across regions, and cannot be changed while %s is cut off", to, target.Region, name, target.Region)
}

// underway returns the entitlement's migration, or nil.
func (f *Frontend) underway(name string) *structs.Migration {
	if status, err := f.Migration(name); err == nil && status.State != "" {
		return &status
	}
	return nil
}

// checkMigration refuses one that could only wait, or be called off. Whether the target exists is left to root.
func (f *Frontend) checkMigration(ctx context.Context, name string, from, to *replica.Shard) error {
	for _, held := range []*replica.Shard{from, to} {
		if held == nil {
			continue
		}
		if err := held.Sync(ctx); err != nil {
			return fmt.Errorf("entitlement %s cannot migrate now: %w", name, err)
		}
	}
	return from.Store.State().CheckFreeze(name)
}

// Migration says where an entitlement is, and how it stands with a move to another shard.
func (f *Frontend) Migration(name string) (structs.Migration, error) {
	held, err := f.Replicas.ShardOf(name)
	record := f.Replicas.Root.Store.State().Entitlement(name)
	if err != nil || record == nil {
		return structs.Migration{}, cmp.Or(err, root.NoEntitlement(name))
	}

	status := structs.Migration{Entitlement: name, Shard: record.Shard, Setback: record.Setback}
	if migration := record.Migration; migration != nil {
		status.State, status.To, status.StartedAt = structs.MigrationCopying, migration.To, migration.StartedAt
		if to := f.Replicas.Shard(migration.To); to != nil && to.Store.State().Transit(name) != nil {
			status.Chunks = to.Store.State().Transit(name).ChunkCount()
		}
	}
	if held.Store.State().IsFrozen(&record.Spec) {
		status.State = structs.MigrationFrozen
	}
	return status, nil
}

// WatchMigrations signals when any migration may have changed.
func (f *Frontend) WatchMigrations(ctx context.Context) <-chan struct{} {
	return f.watch(ctx, []fsm.Change{{Topic: root.TopicShards}}, fsm.Change{Topic: shard.TopicTransit})
}
