package httpapi

import (
	"context"
	"net/http"
	"reflect"

	"github.com/twine/twine/structs"
)

func (h *handler) clusterRoutes() []route {
	return []route{
		{
			name: "getHealth", method: http.MethodGet, path: "/v1/health", access: accessPublic,
			summary:  "Say whether this server knows its leaders",
			response: reflect.TypeFor[structs.Health](), mediaType: mediaJSON,
			alsoStatus: http.StatusServiceUnavailable,
			alsoHead:   true,
			serve:      h.getHealth,
		},
		read(route{
			name: "getCluster", path: "/v1/cluster", access: accessToken, scoped: true,
			summary: "Describe the cluster and the server that answers",
		}, h.watchCluster, h.getCluster),
		write(route{
			name: "resumeCluster", method: http.MethodPost, path: "/v1/operator/resume", access: accessAdmin,
			summary: "Replace tasks again after a mass loss of machines",
		}, h.resume),
	}
}

func (h *handler) watchCluster(ctx context.Context, _ *call) <-chan struct{} {
	return h.Cluster.WatchCluster(ctx)
}

func (h *handler) getHealth(c *call) error {
	health := h.Cluster.Health()
	if !health.OK {
		return c.sendJSON(http.StatusServiceUnavailable, health)
	}
	return c.sendJSON(http.StatusOK, health)
}

func (h *handler) getCluster(*call) (structs.Cluster, error) { return h.Cluster.Cluster(), nil }

func (h *handler) resume(
	ctx context.Context, _ *call, key string, request structs.ResumeClusterRequest,
) (structs.ResumeClusterResponse, error) {
	return h.Cluster.Resume(ctx, key, request)
}
