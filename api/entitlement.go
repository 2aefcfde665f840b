package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/twine/twine/structs"
)

func entitlementPath(name string) string { return "/v1/entitlements/" + url.PathEscape(name) }

// Entitlements returns one page of the entitlements.
func (c *Client) Entitlements(ctx context.Context, options ReadOptions) ([]structs.EntitlementSummary, Meta, error) {
	return get[[]structs.EntitlementSummary](ctx, c, "/v1/entitlements", nil, options)
}

// AllEntitlements returns every page of Entitlements.
func (c *Client) AllEntitlements(ctx context.Context) ([]structs.EntitlementSummary, error) {
	return allPages(func(options ReadOptions) ([]structs.EntitlementSummary, Meta, error) {
		return c.Entitlements(ctx, options)
	})
}

// EntitlementStatus describes an entitlement, with how each of its quotas stands.
func (c *Client) EntitlementStatus(ctx context.Context, name string, options ReadOptions) (structs.EntitlementStatus, Meta, error) {
	return get[structs.EntitlementStatus](ctx, c, entitlementPath(name), nil, options)
}

// ApplyEntitlements creates or replaces entitlements and machine types, all or none. A structs.CodeConflict whose
// Field is structs.ConfirmOverbook or structs.ConfirmShrink names the confirmation that the request lacks.
func (c *Client) ApplyEntitlements(
	ctx context.Context, request structs.ApplyEntitlementsRequest, options WriteOptions,
) (structs.ApplyEntitlementsResponse, error) {
	return write[structs.ApplyEntitlementsResponse](ctx, c, http.MethodPost, "/v1/entitlements", request, options)
}

// DeleteEntitlement removes an entitlement that has no jobs and no children.
func (c *Client) DeleteEntitlement(ctx context.Context, name string, options WriteOptions) error {
	return writeOnly(ctx, c, http.MethodDelete, entitlementPath(name), nil, options)
}

// MachineTypes lists the machine types, in one page.
func (c *Client) MachineTypes(ctx context.Context, options ReadOptions) ([]structs.MachineType, Meta, error) {
	return get[[]structs.MachineType](ctx, c, "/v1/machine-types", nil, options)
}
