package httpapi

import (
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/mux"
	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// Config is what the API is served from. Only Gatherer and Logger may be nil.
type Config struct {
	Auth     Auth
	Tokens   Tokens
	Audit    Audit
	Cluster  Cluster
	Jobs     Jobs
	Plans    Plans
	Moves    Moves
	Control  Control
	Drains   Drains
	Windows  Windows
	Profiles Profiles
	Shards   Shards
	Backups  Backups
	Versions Versions
	Tasks    Tasks
	Logs     Logs
	Services Services
	Machines Machines
	Events   Events

	Entitlements Entitlements
	Discovery    Discovery
	Secrets      Secrets
	Keys         Keys
	Volumes      Volumes
	Queues       Queues
	Schedules    Schedules
	Schedulers   Schedulers
	Loads        Loads
	Power        Power
	Checkups     Checkups
	Upgrades     Upgrades
	Links        Links
	Trends       Trends

	// Gatherer is served at /v1/metrics, beside the API's own metrics.
	Gatherer prometheus.Gatherer
	Logger   hclog.Logger
}

// maxOpen bounds the blocking reads and streams that are open at once.
const maxOpen = 10000

type handler struct {
	Config

	router   *mux.Router
	routes   []route
	metrics  *metrics
	limiter  *limiter
	document func() ([]byte, error)

	// open holds one element for each blocking read and stream.
	open      chan struct{}
	keepAlive time.Duration
}

// New returns the handler of every route under /v1.
func New(config Config) http.Handler { return newHandler(config) }

func newHandler(config Config) *handler {
	if config.Logger == nil {
		config.Logger = hclog.NewNullLogger()
	}

	h := &handler{Config: config, open: make(chan struct{}, maxOpen), keepAlive: api.KeepAliveInterval}
	h.limiter = newLimiter()
	h.metrics = newMetrics(h)
	h.routes = h.table()
	h.document = sync.OnceValues(func() ([]byte, error) { return describe(h.routes) })

	// A cleaned path would get a redirect, which is not JSON, and a decoded one could reach another route.
	h.router = mux.NewRouter().SkipClean(true).UseEncodedPath()
	for _, route := range h.routes {
		h.router.Handle(route.path, h.endpoint(route)).Methods(route.method)
		if route.alsoHead {
			h.router.Handle(route.path, h.endpoint(route)).Methods(http.MethodHead)
		}
	}

	unknown := h.endpoint(route{name: "unknown", access: accessToken, scoped: true, anyQuery: true, serve: h.refuseUnknown})
	h.router.NotFoundHandler = unknown
	h.router.MethodNotAllowedHandler = unknown
	return h
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) { h.router.ServeHTTP(w, r) }

func (h *handler) endpoint(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := &call{handler: h, route: &route, writer: w, request: r, control: http.NewResponseController(w)}

		// Even a refused body is read, to keep the connection, so the deadline comes first.
		if r.ContentLength != 0 {
			_ = c.control.SetReadDeadline(time.Now().Add(bodyTimeout))
		}

		w.Header().Set(api.HeaderServers, h.serverAddresses())
		if h.Backups.Held() {
			w.Header().Set(api.HeaderHeld, "true")
		}
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")

		defer c.end()
		if err := c.run(); err != nil {
			c.fail(err)
		}
	}
}

func (c *call) run() (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.handler.Logger.Error("request panicked", "cause", cause, "stack", string(debug.Stack()))
			err = structs.Errorf(structs.CodeInternal, "the server failed on this request; its log has the cause")
		}
	}()

	if err := c.authorize(); err != nil {
		return err
	}
	if err := c.parseQuery(); err != nil {
		return err
	}
	if err := c.reach(c.query.Get("entitlement")); err != nil {
		return err
	}
	return c.route.serve(c)
}

// serverAddresses lists live servers first, so that the bound cuts off dead ones.
func (h *handler) serverAddresses() string {
	var alive, others []string
	for _, server := range h.Cluster.Servers() {
		switch {
		case server.Address == "":
		case server.Up:
			alive = append(alive, api.Address(server.Address))
		default:
			others = append(others, api.Address(server.Address))
		}
	}

	all := slices.Concat(alive, others)
	return strings.Join(all[:min(len(all), api.MaxServers)], ",")
}

func (h *handler) refuseUnknown(c *call) error {
	var allowed []string
	methods := []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodDelete}
	for _, method := range methods {
		var match mux.RouteMatch
		if h.router.Match(&http.Request{Method: method, URL: c.request.URL}, &match) && match.MatchErr == nil {
			allowed = append(allowed, method)
		}
	}

	path := c.request.URL.Path
	if len(allowed) == 0 {
		return structs.Errorf(structs.CodeNotFound, "there is no route %.100q; /v1/openapi.json lists them", path)
	}

	c.writer.Header().Set("Allow", strings.Join(allowed, ", "))
	return structs.Errorf(structs.CodeMethodNotAllowed, "%.100q takes %s, not %.20q",
		path, strings.Join(allowed, " or "), c.request.Method)
}
