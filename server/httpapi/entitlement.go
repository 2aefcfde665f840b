package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// Entitlements reads and changes entitlements and machine types.
type Entitlements interface {
	ListEntitlements(page paging.Page) (entitlements []structs.EntitlementSummary, next string, err error)
	EntitlementStatus(name string) (structs.EntitlementStatus, error)
	MachineTypes() []structs.MachineType
	// WatchEntitlements covers all three reads.
	WatchEntitlements(ctx context.Context) <-chan struct{}

	// ApplyEntitlements gets entitlements and types that are distinct, each valid on its own, with their defaults
	// filled in. If a confirmation would let a refused request through, it is the Field of a CodeConflict.
	ApplyEntitlements(ctx context.Context, key string, request structs.ApplyEntitlementsRequest) (structs.ApplyEntitlementsResponse, error)
	DeleteEntitlement(ctx context.Context, key, name string) error
}

const entitlementPath = "/v1/entitlements/{name}"

func (h *handler) entitlementRoutes() []route {
	return []route{
		read(paged(route{
			name: "listEntitlements", path: "/v1/entitlements", access: accessViewer, scoped: true,
			summary: "List entitlements", query: []parameter{searchParameter},
		}), h.watchEntitlements, h.listEntitlements),
		write(route{
			name: "applyEntitlements", method: http.MethodPost, path: "/v1/entitlements", access: accessAdmin,
			summary: "Create or replace entitlements and machine types together",
		}, h.applyEntitlements),
		read(route{
			name: "getEntitlementStatus", path: entitlementPath, access: accessViewer, scoped: true,
			summary: "Describe an entitlement, with how each of its quotas stands",
		}, h.watchEntitlements, h.getEntitlementStatus),
		write(route{
			name: "deleteEntitlement", method: http.MethodDelete, path: entitlementPath, access: accessAdmin,
			summary: "Remove an entitlement that has no jobs and no children",
		}, h.deleteEntitlement),
		read(route{
			name: "listMachineTypes", path: "/v1/machine-types", access: accessViewer, scoped: true,
			summary: "List the machine types",
		}, h.watchEntitlements, h.listMachineTypes),
	}
}

func (h *handler) watchEntitlements(ctx context.Context, _ *call) <-chan struct{} {
	return h.Entitlements.WatchEntitlements(ctx)
}

func (h *handler) listEntitlements(c *call) (entitlements []structs.EntitlementSummary, err error) {
	entitlements, c.next, err = h.Entitlements.ListEntitlements(c.page)
	return entitlements, err
}

func (h *handler) getEntitlementStatus(c *call) (structs.EntitlementStatus, error) {
	name := c.pathValue("name")
	if err := cmp.Or(structs.ValidateName("entitlement", name), c.reach(name)); err != nil {
		return structs.EntitlementStatus{}, err
	}

	status, err := h.Entitlements.EntitlementStatus(name)
	status.Children = slices.DeleteFunc(slices.Clone(status.Children), func(child string) bool { return c.reach(child) != nil })
	return status, err
}

func (h *handler) deleteEntitlement(ctx context.Context, c *call, key string, _ empty) (empty, error) {
	name := c.pathValue("name")
	if err := structs.ValidateName("entitlement", name); err != nil {
		return empty{}, err
	}
	return empty{}, h.Entitlements.DeleteEntitlement(ctx, key, name)
}

func (h *handler) listMachineTypes(*call) ([]structs.MachineType, error) {
	return h.Entitlements.MachineTypes(), nil
}
