package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/twine/twine/structs"
)

func (h *handler) serverRoutes() []route {
	return []route{
		read(route{
			name: "listServers", path: "/v1/servers", access: accessViewer, scoped: true,
			summary: "List the servers, in order of name",
		}, h.watchCluster, h.listServers),
		write(route{
			name: "removeServer", method: http.MethodDelete, path: "/v1/servers/{name}", access: accessAdmin,
			summary: "Remove a server from the cluster",
		}, h.removeServer),
	}
}

func (h *handler) listServers(*call) ([]structs.Server, error) {
	byName := func(a, b structs.Server) int { return cmp.Compare(a.Name, b.Name) }
	return slices.SortedStableFunc(slices.Values(h.Cluster.Servers()), byName), nil
}

func (h *handler) removeServer(ctx context.Context, c *call, key string, _ empty) (empty, error) {
	name := c.pathValue("name")
	if err := structs.ValidateMemberName("server", name); err != nil {
		return empty{}, err
	}
	return empty{}, h.Cluster.RemoveServer(ctx, key, name)
}
