package httpapi

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
)

type metrics struct {
	gatherers prometheus.Gatherers
	requests  *prometheus.CounterVec
	sessions  *prometheus.CounterVec
}

func newMetrics(h *handler) *metrics {
	requests := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "twine_api_requests_total",
		Help: "API requests that were answered, by route and HTTP status.",
	}, []string{"route", "code"})
	sessions := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "twine_api_sessions_total",
		Help: "Commands in tasks and connections to their ports that have ended, by kind and by how.",
	}, []string{"kind", "result"})
	open := prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "twine_api_open_requests",
		Help: "Blocking reads, streams and sessions that are open.",
	}, func() float64 { return float64(len(h.open)) })

	registry := prometheus.NewRegistry()
	registry.MustRegister(requests, sessions, h.limiter.refused, open)

	m := &metrics{gatherers: prometheus.Gatherers{registry}, requests: requests, sessions: sessions}
	if h.Gatherer != nil {
		m.gatherers = append(m.gatherers, h.Gatherer)
	}
	return m
}

// count labels by the route's name, never by the path, so callers cannot add labels.
func (m *metrics) count(r *route, status int) {
	m.requests.WithLabelValues(r.name, strconv.Itoa(status)).Inc()
}

func (h *handler) metricRoutes() []route {
	return []route{{
		name: "getMetrics", method: http.MethodGet, path: "/v1/metrics", access: accessMetrics,
		summary:   "Give this server's metrics, for Prometheus",
		mediaType: mediaText,
		serve:     h.getMetrics,
	}}
}

func (h *handler) getMetrics(c *call) error {
	families, err := h.metrics.gatherers.Gather()
	if err != nil {
		return fmt.Errorf("gather metrics: %w", err)
	}

	var body bytes.Buffer
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&body, family); err != nil {
			return fmt.Errorf("encode metrics: %w", err)
		}
	}

	c.send(http.StatusOK, string(expfmt.NewFormat(expfmt.TypeTextPlain)), body.Bytes())
	return nil
}
