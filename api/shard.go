package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/twine/twine/structs"
)

const shardsPath = "/v1/shards"

// Shards lists the shards, with their load.
func (c *Client) Shards(ctx context.Context, options ReadOptions) ([]structs.Shard, Meta, error) {
	return get[[]structs.Shard](ctx, c, shardsPath, nil, options)
}

// CreateShard makes an empty shard. It is not Ready in the answer if its servers take more than a few seconds to join it.
func (c *Client) CreateShard(ctx context.Context, request structs.CreateShardRequest, options WriteOptions) (structs.Shard, error) {
	return write[structs.Shard](ctx, c, http.MethodPost, shardsPath, request, options)
}

// DeleteShard removes a shard that has no entitlement.
func (c *Client) DeleteShard(ctx context.Context, name string, options WriteOptions) error {
	return writeOnly(ctx, c, http.MethodDelete, shardsPath+"/"+url.PathEscape(name), nil, options)
}

// Migration says which shard has an entitlement, and how far its migration has come.
func (c *Client) Migration(ctx context.Context, entitlement string, options ReadOptions) (structs.Migration, Meta, error) {
	return get[structs.Migration](ctx, c, entitlementPath(entitlement)+"/migration", nil, options)
}

// MigrateEntitlement begins to move an entitlement, with its children, to a shard. Naming the one that it is in calls that off.
func (c *Client) MigrateEntitlement(
	ctx context.Context, name string, request structs.MigrateEntitlementRequest, options WriteOptions,
) (structs.Migration, error) {
	return write[structs.Migration](ctx, c, http.MethodPost, entitlementPath(name)+"/migrate", request, options)
}
