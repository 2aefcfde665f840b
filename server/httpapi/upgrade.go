package httpapi

import (
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

// Upgrades knows what the members run.
type Upgrades interface {
	UpgradeStatus(ctx context.Context) (structs.UpgradeStatus, error)
	FinalizeUpgrade(ctx context.Context, key string, level int) (structs.FinalizeUpgradeResponse, error)
}

func (h *handler) upgradeRoutes() []route {
	return []route{
		glance(route{
			name: "getUpgradeStatus", path: "/v1/operator/upgrade", access: accessViewer,
			summary: "Ask every server what it runs and whether it is up to date, and count the agents' versions",
		}, h.getUpgradeStatus),
		write(route{
			name: "finalizeUpgrade", method: http.MethodPost, path: "/v1/operator/upgrade/finalize", access: accessAdmin,
			summary: "Raise the cluster's feature level, after which no older build can be a server",
		}, h.finalizeUpgrade),
	}
}

func (h *handler) getUpgradeStatus(c *call) (structs.UpgradeStatus, error) {
	return h.Upgrades.UpgradeStatus(c.context())
}

func (h *handler) finalizeUpgrade(
	ctx context.Context, _ *call, key string, request structs.FinalizeUpgradeRequest,
) (structs.FinalizeUpgradeResponse, error) {
	if request.FeatureLevel < 1 {
		return structs.FinalizeUpgradeResponse{}, structs.Errorf(structs.CodeInvalid, "feature_level must be 1 or more")
	}
	return h.Upgrades.FinalizeUpgrade(ctx, key, request.FeatureLevel)
}
