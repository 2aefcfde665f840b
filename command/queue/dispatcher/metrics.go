package dispatcher

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

type metrics struct {
	registry *prometheus.Registry

	succeeded, failed, lost, refused prometheus.Counter
	waits, commits                   prometheus.Histogram
}

func newMetrics(d *dispatcher) *metrics {
	attempts := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "twine_queue_attempts_total", Help: "Attempts that have ended, by how: succeeded, failed or lost.",
	}, []string{"result"})

	m := &metrics{
		registry:  prometheus.NewRegistry(),
		succeeded: attempts.WithLabelValues("succeeded"), failed: attempts.WithLabelValues("failed"), lost: attempts.WithLabelValues("lost"),
		refused: prometheus.NewCounter(prometheus.CounterOpts{Name: "twine_queue_refused_total", Help: "Submissions that found the queue full."}),
		waits: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "twine_queue_wait_seconds", Help: "From an item's submission until it is first sent to a worker.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 12),
		}),
		commits: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "twine_queue_commit_seconds", Help: "How long one write to the volume takes.",
			Buckets: prometheus.ExponentialBuckets(0.0005, 4, 8),
		}),
	}
	m.registry.MustRegister(attempts, m.refused, m.waits, m.commits, gauges{d})
	return m
}

var (
	itemsGauge   = prometheus.NewDesc("twine_queue_items", "Items that wait or run.", []string{"pool", "state"}, nil)
	workersGauge = prometheus.NewDesc("twine_queue_workers", "Workers that are ready for items, and that are wanted.",
		[]string{"pool", "state"}, nil)
	waitGauge = prometheus.NewDesc("twine_queue_expected_wait_seconds", "How long it will be until all that wait have started.",
		[]string{"pool"}, nil)
	lateGauge = prometheus.NewDesc("twine_queue_late_batches", "Batches that have not ended, and will miss their deadline.", nil, nil)
)

// gauges is a prometheus.Collector.
type gauges struct{ d *dispatcher }

func (gauges) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{itemsGauge, workersGauge, waitGauge, lateGauge} {
		descriptions <- description
	}
}

func (g gauges) Collect(metrics chan<- prometheus.Metric) {
	set := func(description *prometheus.Desc, value float64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labels...)
	}

	for _, p := range g.d.status().Pools {
		name := map[bool]string{false: "guaranteed", true: "opportunistic"}[p.Opportunistic]
		set(itemsGauge, float64(p.Waiting), name, "waiting")
		set(itemsGauge, float64(p.Running), name, "running")
		set(workersGauge, float64(p.Workers), name, "ready")
		set(workersGauge, float64(p.Wanted), name, "wanted")
		if p.ExpectedWait != nil {
			set(waitGauge, p.ExpectedWait.Std().Seconds(), name)
		}
	}
	set(lateGauge, float64(g.d.lateBatches()))
}

func (d *dispatcher) lateBatches() (count int) {
	d.mutex.Lock()
	defer d.mutex.Unlock()

	now := time.Now()
	for _, b := range d.batches {
		if b.set != nil && b.lateness(now) != "" {
			count++
		}
	}
	return count
}
