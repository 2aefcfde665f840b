package httpapi

import "github.com/twine/twine/structs"

func (h *handler) shardRoutes() []route {
	return []route{
		read(route{
			name: "listShards", path: "/v1/shards", access: accessViewer,
			summary: "List the shards",
		}, h.watchCluster, h.listShards),
	}
}

func (h *handler) listShards(*call) ([]structs.Shard, error) {
	shards := []structs.Shard{}
	for _, shard := range h.Cluster.Shards() {
		shard.Servers, shard.Entitlements = orEmpty(shard.Servers), orEmpty(shard.Entitlements)
		shards = append(shards, shard)
	}
	return shards, nil
}
