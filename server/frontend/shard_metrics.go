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

func (f *Frontend) collectShards(out samples) {
	for _, row := range view.Shards(f.Replicas.Root.Store.State(), f.entitlements()) {
		out.gauge(shardEntitlements, float64(len(row.Entitlements)), row.Name)
		out.gauge(shardMachines, float64(row.Machines), row.Name)
		out.gauge(shardJobs, float64(row.Jobs), row.Name)
		out.gauge(shardTasks, float64(row.Tasks), row.Name)
	}
}
