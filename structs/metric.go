package structs

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
)

// The defaults and limits of a job's metrics.
const (
	defaultMetricPath   = "/metrics"
	defaultMetricMaxAge = Duration(2 * time.Minute)

	MaxMetrics      = 4
	MaxMetricValue  = 1e15
	maxMetricLabels = 8
	maxMetricText   = 256
	minMetricTarget = 1e-9
)

var metricNamePattern = lazily(`^[a-zA-Z_][a-zA-Z0-9_:]{0,127}$`)

// Metric is a measure of a whole job's load. With Port it is the sum of what the tasks expose; without, it is posted to the API.
type Metric struct {
	Name string `json:"name"`
	// Target is how much of it one task should have. A counter is taken as its rise in a second.
	Target float64 `json:"target,omitempty"`

	// Port names the port on which each task exposes it, in Prometheus's text format.
	Port string `json:"port,omitempty"`
	// Path is where on that port.
	Path string `json:"path,omitempty"`
	// Labels choose the series that are added up. Without them, all are.
	Labels map[string]string `json:"labels,omitempty"`

	// MaxAge is how long a value that was posted counts as current.
	MaxAge Duration `json:"max_age,omitempty"`
}

// PostMetricRequest is a value of a posted metric, for the whole job.
type PostMetricRequest struct {
	// Value must be given, and not be negative.
	Value *float64 `json:"value"`
}

// Posted reports whether the metric comes through the API.
func (m Metric) Posted() bool { return m.Port == "" }

// CredibleMetric reports whether a value can be a load. NaN cannot.
func CredibleMetric(value float64) bool { return value >= 0 && value <= MaxMetricValue }

func (m *Metric) fillDefaults() {
	if m.Posted() {
		m.MaxAge = cmp.Or(m.MaxAge, defaultMetricMaxAge)
	} else {
		m.Path = cmp.Or(m.Path, defaultMetricPath)
	}
}

func (a *Autoscale) validateMetrics(p *problems, ports []Port) {
	if !p.fits("autoscale.metrics", len(a.Metrics), MaxMetrics, "entries") {
		return
	}

	names := []string{SignalCPU, SignalMemory}
	for i, metric := range a.Metrics {
		prefix := fmt.Sprintf("autoscale.metrics[%d].", i)
		if !metricNamePattern.MatchString(metric.Name) {
			p.invalid(prefix+"name", "is %s; a metric's name has up to 128 letters, digits, _ and :", quote(metric.Name))
		} else if slices.Contains(names, metric.Name) {
			p.invalid(prefix+"name", "is %s, as is that of another target", quote(metric.Name))
		}
		names = append(names, metric.Name)

		if metric.Target == 0 {
			p.invalid(prefix+"target", "is missing or 0; give how much of it one task should have")
		} else if !CredibleMetric(metric.Target) || metric.Target < minMetricTarget {
			p.invalid(prefix+"target", "is %v; it must be from %v to %v", metric.Target, minMetricTarget, MaxMetricValue)
		}

		if metric.Posted() {
			metric.validatePosted(p, prefix)
		} else {
			metric.validateScraped(p, prefix, ports)
		}
	}
}

func (m Metric) validatePosted(p *problems, prefix string) {
	if m.Path != "" || len(m.Labels) > 0 {
		p.invalid(prefix+"port", "is missing; path and labels are for a metric that tasks expose on a port")
	}
	checkRange(p, prefix+"max_age", m.MaxAge, Duration(10*time.Second), Duration(time.Hour))
}

func (m Metric) validateScraped(p *problems, prefix string, ports []Port) {
	if !slices.ContainsFunc(ports, func(port Port) bool { return port.Name == m.Port }) {
		p.invalid(prefix+"port", "is %s, and the job has no such port", quote(m.Port))
	}
	if _, err := url.ParseRequestURI(m.Path); err != nil || !strings.HasPrefix(m.Path, "/") || len(m.Path) > maxMetricText {
		p.invalid(prefix+"path", `is %s; give a path of up to %d bytes, such as "/metrics"`, quote(m.Path), maxMetricText)
	}
	if m.MaxAge != 0 {
		p.invalid(prefix+"max_age", "is for a metric that is posted, and this one has a port")
	}

	if p.fits(prefix+"labels", len(m.Labels), maxMetricLabels, "entries") {
		for _, name := range slices.Sorted(maps.Keys(m.Labels)) {
			if !metricNamePattern.MatchString(name) || len(m.Labels[name]) > maxMetricText {
				p.invalid(prefix+"labels", "has %s, which is no label's name or has a value of over %d bytes", quote(name), maxMetricText)
			}
		}
	}
}
