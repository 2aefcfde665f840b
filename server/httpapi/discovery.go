package httpapi

import "github.com/twine/twine/structs"

// Discovery gives the services in the formats of other programs, which know nothing of pages. An empty entitlement is all in the scope.
type Discovery interface {
	PrometheusTargets(entitlement, tag string, scope structs.Scope) ([]structs.TargetGroup, error)
	TraefikConfig(entitlement string, scope structs.Scope) (map[string]any, error)
}

func (h *handler) discoveryRoutes() []route {
	only := parameter{name: "entitlement", description: "Only the services of this entitlement"}
	return []route{
		read(route{
			name: "getPrometheusTargets", path: "/v1/discovery/prometheus", access: accessMetrics, scoped: true,
			summary: "Give the tasks' ports in the format of Prometheus's http_sd",
			query:   []parameter{only, {name: "tag", description: "Only the ports with this tag"}},
		}, h.watchServices, h.prometheusTargets),
		read(route{
			name: "getTraefikConfig", path: "/v1/discovery/traefik", access: accessViewer, scoped: true,
			summary: "Give what the ports' tags ask of Traefik, in the format of its HTTP provider",
			query:   []parameter{only},
		}, h.watchServices, h.traefikConfig),
	}
}

func (h *handler) prometheusTargets(c *call) ([]structs.TargetGroup, error) {
	return h.Discovery.PrometheusTargets(c.query.Get("entitlement"), c.query.Get("tag"), c.identity.Scope)
}

func (h *handler) traefikConfig(c *call) (map[string]any, error) {
	return h.Discovery.TraefikConfig(c.query.Get("entitlement"), c.identity.Scope)
}
