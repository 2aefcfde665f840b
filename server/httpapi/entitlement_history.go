package httpapi

import (
	"cmp"

	"github.com/twine/twine/structs"
)

// Trends remembers how entitlements have grown and shrunk.
type Trends interface {
	EntitlementHistory(name string) (structs.EntitlementHistory, error)
}

// The answer differs from server to server, so it has no cursor.
func (h *handler) trendRoutes() []route {
	return []route{glance(route{
		name: "getEntitlementHistory", path: "/v1/entitlements/{name}/history", access: accessViewer, scoped: true,
		summary: "Say how many machines an entitlement has held, as far back as this server remembers",
		headers: staleHeaders,
	}, h.getEntitlementHistory)}
}

func (h *handler) getEntitlementHistory(c *call) (structs.EntitlementHistory, error) {
	name := c.pathValue("name")
	if err := cmp.Or(structs.ValidateName("entitlement", name), c.reach(name)); err != nil {
		return structs.EntitlementHistory{}, err
	}

	c.sync()
	return h.Trends.EntitlementHistory(name)
}
