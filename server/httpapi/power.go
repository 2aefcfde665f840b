package httpapi

import (
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

// Power sets limits, takes readings, and says what is drawn and what the rebalancer would do. Its requests are valid.
type Power interface {
	ApplyPower(ctx context.Context, key string, request structs.ApplyPowerRequest) (structs.ApplyPowerResponse, error)
	PowerStatus(ctx context.Context, all bool) []structs.PowerStatus
	MachinePower(ctx context.Context, name string) (structs.MachinePower, error)
	WatchPower(ctx context.Context) <-chan struct{}
	PostPowerReadings(ctx context.Context, readings []structs.PowerReading) error
	RebalancePlan(ctx context.Context, entitlement string) (structs.RebalancePlan, error)
}

func (h *handler) powerRoutes() []route {
	watch := func(ctx context.Context, _ *call) <-chan struct{} { return h.Power.WatchPower(ctx) }
	return []route{
		read(route{
			name: "listPowerDomains", path: "/v1/power", access: accessViewer,
			summary: "Give the tree of power domains, with what each may draw, reserves and draws",
			query:   []parameter{{name: "all", kind: kindFlag, description: "Also the MSBs, rows and racks that lead to no limit"}},
		}, watch, func(c *call) ([]structs.PowerStatus, error) {
			return h.Power.PowerStatus(c.context(), c.flag("all")), nil
		}),
		write(route{
			name: "applyPower", method: http.MethodPost, path: "/v1/power", access: accessAdmin,
			summary: "Set the limits of power domains, and take others away",
		}, h.applyPower),
		write(route{
			name: "postPowerReadings", method: http.MethodPost, path: "/v1/power/readings", access: accessAdmin, quiet: true,
			summary: "Say what meters read of whole power domains",
		}, h.postPowerReadings),
		read(route{
			name: "getMachinePower", path: "/v1/machines/{name}/power", access: accessViewer,
			summary: "Give a machine's power model and its newest reading",
		}, watch, func(c *call) (structs.MachinePower, error) {
			return h.Power.MachinePower(c.context(), c.pathValue("name"))
		}),
		read(route{
			name: "getRebalancePlan", path: "/v1/entitlements/{name}/rebalance", access: accessViewer,
			summary: "Say which tasks the rebalancer would move, and for what gain",
		}, watch, func(c *call) (structs.RebalancePlan, error) {
			return h.Power.RebalancePlan(c.context(), c.pathValue("name"))
		}),
	}
}

func (h *handler) applyPower(
	ctx context.Context, _ *call, key string, request structs.ApplyPowerRequest,
) (structs.ApplyPowerResponse, error) {
	if err := request.Validate(); err != nil {
		return structs.ApplyPowerResponse{}, err
	}
	return h.Power.ApplyPower(ctx, key, request)
}

func (h *handler) postPowerReadings(ctx context.Context, _ *call, _ string, request structs.PostPowerReadingsRequest) (empty, error) {
	if count := len(request.Readings); count == 0 || count > structs.MaxPowerDomains {
		return empty{}, refuse(structs.CodeInvalid, "readings", "readings must have from 1 to %d entries", structs.MaxPowerDomains)
	}
	return empty{}, h.Power.PostPowerReadings(ctx, request.Readings)
}
