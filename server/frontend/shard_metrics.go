package frontend

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/twine/twine/server/view"
)

var (
	shardEntitlements = prometheus.NewDesc("twine_shard_entitlements", "Entitlements that a shard owns.", []string{"shard"}, nil)
	shardMachines     = prometheus.NewDesc("twine_shard_machines", "Machines that a shard's entitlements hold.", []string{"shard"}, nil)
	shardJobs         = prometheus.NewDesc("twine_shard_jobs", "Jobs in a shard.", []string{"shard"}, nil)
	shardTasks        = prometheus.NewDesc("twine_shard_tasks", "Placed tasks in a shard.", []string{"shard"}, nil)
)

// ShardMetrics is a prometheus.Collector of the figures that a list of shards shows.
type ShardMetrics struct{ Frontend *Frontend }

// Describe implements prometheus.Collector.
func (ShardMetrics) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- shardEntitlements
	descriptions <- shardMachines
	descriptions <- shardJobs
	descriptions <- shardTasks
}

// Collect implements prometheus.Collector, from this server's copy of the state.
func (m ShardMetrics) Collect(metrics chan<- prometheus.Metric) {
	for _, row := range view.Shards(m.Frontend.Replicas.Root.Store.State(), m.Frontend.entitlements()) {
		metrics <- prometheus.MustNewConstMetric(shardEntitlements, prometheus.GaugeValue, float64(len(row.Entitlements)), row.Name)
		metrics <- prometheus.MustNewConstMetric(shardMachines, prometheus.GaugeValue, float64(row.Machines), row.Name)
		metrics <- prometheus.MustNewConstMetric(shardJobs, prometheus.GaugeValue, float64(row.Jobs), row.Name)
		metrics <- prometheus.MustNewConstMetric(shardTasks, prometheus.GaugeValue, float64(row.Tasks), row.Name)
	}
}
