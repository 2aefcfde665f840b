package httpapi

import (
	"cmp"
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

// Shards reads and changes shards, and moves entitlements between them. Its requests are valid.
type Shards interface {
	Shards() []structs.Shard
	CreateShard(ctx context.Context, key string, request structs.CreateShardRequest) (structs.Shard, error)
	DeleteShard(ctx context.Context, key, name string) error

	Migration(entitlement string) (structs.Migration, error)
	WatchMigrations(ctx context.Context) <-chan struct{}
	MigrateEntitlement(ctx context.Context, key, entitlement, shard string) (structs.Migration, error)
}

const shardsPath = "/v1/shards"

func (h *handler) shardRoutes() []route {
	return []route{
		read(route{
			name: "listShards", path: shardsPath, access: accessViewer,
			summary: "List the shards, with their load",
		}, h.watchCluster, h.listShards),
		write(route{
			name: "createShard", method: http.MethodPost, path: shardsPath, access: accessAdmin,
			summary: "Make an empty shard",
		}, h.createShard),
		write(route{
			name: "deleteShard", method: http.MethodDelete, path: shardsPath + "/{name}", access: accessAdmin,
			summary: "Remove a shard that has no entitlement",
		}, h.deleteShard),
		read(route{
			name: "getMigration", path: entitlementPath + "/migration", access: accessViewer,
			summary: "Say which shard has an entitlement, and how far its migration has come",
		}, h.watchMigrations, h.getMigration),
		write(route{
			name: "migrateEntitlement", method: http.MethodPost, path: entitlementPath + "/migrate", access: accessAdmin,
			summary: "Move an entitlement to another shard, or call that off",
		}, h.migrateEntitlement),
	}
}

func (h *handler) listShards(*call) ([]structs.Shard, error) { return h.Shards.Shards(), nil }

func (h *handler) createShard(ctx context.Context, _ *call, key string, request structs.CreateShardRequest) (structs.Shard, error) {
	request = request.WithDefaults()
	if err := request.Validate(); err != nil {
		return structs.Shard{}, err
	}

	return h.Shards.CreateShard(ctx, key, request)
}

func (h *handler) deleteShard(ctx context.Context, c *call, key string, _ empty) (empty, error) {
	name := c.pathValue("name")
	if err := structs.ValidateName("shard", name); err != nil {
		return empty{}, err
	}
	return empty{}, h.Shards.DeleteShard(ctx, key, name)
}

func (h *handler) watchMigrations(ctx context.Context, _ *call) <-chan struct{} {
	return h.Shards.WatchMigrations(ctx)
}

func (h *handler) getMigration(c *call) (structs.Migration, error) {
	name := c.pathValue("name")
	if err := structs.ValidateName("entitlement", name); err != nil {
		return structs.Migration{}, err
	}
	return h.Shards.Migration(name)
}

func (h *handler) migrateEntitlement(
	ctx context.Context, c *call, key string, request structs.MigrateEntitlementRequest,
) (structs.Migration, error) {
	name := c.pathValue("name")
	if err := cmp.Or(structs.ValidateName("entitlement", name), structs.ValidateName("shard", request.Shard)); err != nil {
		return structs.Migration{}, err
	}
	return h.Shards.MigrateEntitlement(ctx, key, name, request.Shard)
}
