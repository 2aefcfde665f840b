package apitest

import (
	"context"

	"github.com/twine/twine/structs"
)

// Shards implements httpapi.Shards. There is one, whatever is made or removed.
func (b *Backend) Shards() []structs.Shard {
	return []structs.Shard{{
		Name: "first", Leader: "s0", Servers: []string{"s0", "s1", "s2"}, Away: []string{"s2"}, Replicas: 5, Ready: true,
		Entitlements: []string{structs.DefaultEntitlement},
		Migrations:   []structs.Migration{{Entitlement: structs.DefaultEntitlement, To: "second", State: structs.MigrationCopying, Chunks: 3}},
	}}
}

// CreateShard implements httpapi.Shards.
func (b *Backend) CreateShard(_ context.Context, key string, request structs.CreateShardRequest) (structs.Shard, error) {
	return structs.Shard{Name: request.Name, Replicas: request.Replicas, Ready: true}, b.write(key, func(*State) error { return nil })
}

// DeleteShard implements httpapi.Shards.
func (b *Backend) DeleteShard(_ context.Context, key, _ string) error {
	return b.write(key, func(*State) error { return nil })
}

// Migration implements httpapi.Shards.
func (b *Backend) Migration(entitlement string) (structs.Migration, error) {
	return structs.Migration{Entitlement: entitlement, Shard: "first"}, nil
}

// WatchMigrations implements httpapi.Shards.
func (b *Backend) WatchMigrations(ctx context.Context) <-chan struct{} { return b.WatchMachines(ctx) }

// MigrateEntitlement implements httpapi.Shards.
func (b *Backend) MigrateEntitlement(_ context.Context, key, entitlement, shard string) (structs.Migration, error) {
	begun := structs.Migration{Entitlement: entitlement, Shard: "first", To: shard, State: structs.MigrationCopying}
	return begun, b.write(key, func(*State) error { return nil })
}
