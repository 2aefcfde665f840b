package httpapi

import (
	"reflect"
	"slices"
)

// route is one row of the route table, from which both the router and the
// OpenAPI document are made. The functions read, glance, write and stream complete a
// row, taking its types from its handler so that the two cannot disagree.
type route struct {
	// name is the operation's id in the OpenAPI document, and its label in metrics.
	name    string
	method  string
	path    string
	summary string
	access  access
	// scoped admits tokens with a scope, because the handler keeps to it or shows nothing of any
	// entitlement. A path with {entitlement} admits them by itself, for that one.
	scoped bool
	query  []parameter
	// quiet keeps a call that changes nothing of the cluster out of the audit log, unless it is refused.
	quiet bool
	// anyQuery leaves the query unread, for a request that is refused anyway.
	anyQuery bool

	// request is the type of the body, if there is one.
	request reflect.Type
	// confidential keeps the refusal of a body from quoting it.
	confidential bool
	// response is the type of a JSON answer, or of one line of a stream.
	response  reflect.Type
	mediaType string
	// socket is the type of the messages, if the route can become a WebSocket.
	socket reflect.Type
	// headers are those that the answer may carry beside api.HeaderServers.
	headers []string
	// alsoStatus is a status other than 200 that comes with the same response.
	alsoStatus int
	// alsoHead answers HEAD as well, which load balancers probe with.
	alsoHead bool

	serve func(*call) error
}

const (
	mediaJSON   = "application/json"
	mediaStream = "application/x-ndjson"
	mediaBytes  = "application/octet-stream"
	mediaText   = "text/plain"
)

func (h *handler) table() []route {
	return slices.Concat(
		h.clusterRoutes(),
		h.tokenRoutes(),
		h.apiTokenRoutes(),
		h.oidcRoutes(),
		h.linkRoutes(),
		h.auditRoutes(),
		h.serverRoutes(),
		h.backupRoutes(),
		h.upgradeRoutes(),
		h.shardRoutes(),
		h.jobRoutes(),
		h.planRoutes(),
		h.sourceRoutes(),
		h.moveRoutes(),
		h.controlRoutes(),
		h.schedulerRoutes(),
		h.versionRoutes(),
		h.logRoutes(),
		h.taskRoutes(),
		h.loadRoutes(),
		h.serviceRoutes(),
		h.discoveryRoutes(),
		h.secretRoutes(),
		h.keyRoutes(),
		h.volumeRoutes(),
		h.queueRoutes(),
		h.scheduleRoutes(),
		h.suspendRoutes(),
		h.entitlementRoutes(),
		h.trendRoutes(),
		h.machineRoutes(),
		h.fleetRoutes(),
		h.drainRoutes(),
		h.windowRoutes(),
		h.profileRoutes(),
		h.powerRoutes(),
		h.eventRoutes(),
		h.checkupRoutes(),
		h.metricRoutes(),
		h.documentRoutes(),
	)
}
