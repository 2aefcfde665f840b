package frontend

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

var (
	machinesGauge = prometheus.NewDesc("twine_machines", "Machines, by state.", []string{"state"}, nil)
	faultyGauge   = prometheus.NewDesc("twine_machines_unhealthy", "Machines that fail a health check.", nil, nil)
	jobsGauge     = prometheus.NewDesc("twine_jobs", "Jobs, by state.", []string{"entitlement", "state"}, nil)
	haltedGauge   = prometheus.NewDesc("twine_rollouts_halted", "Jobs whose rollout is halted.", []string{"entitlement"}, nil)
	pausedGauge   = prometheus.NewDesc("twine_rollouts_paused", "Jobs whose canaries await promotion.", []string{"entitlement"}, nil)
	tasksGauge    = prometheus.NewDesc("twine_tasks",
		"Tasks that are wanted, placed, running or healthy.", []string{"entitlement", "measure"}, nil)
)

// Describe implements prometheus.Collector.
func (*Frontend) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{machinesGauge, faultyGauge, jobsGauge, haltedGauge, pausedGauge, tasksGauge} {
		descriptions <- description
	}
}

// Collect implements prometheus.Collector, from this server's copy of the state.
func (f *Frontend) Collect(metrics chan<- prometheus.Metric) {
	gauge := func(description *prometheus.Desc, value int, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, float64(value), labels...)
	}

	machines := map[structs.MachineState]int{
		structs.MachineReady: 0, structs.MachineCordoned: 0, structs.MachineDraining: 0, structs.MachineDown: 0,
	}
	faulty := 0
	for record := range f.Replicas.Root.Store.State().Machines.All() {
		machines[view.MachineState(f.Replicas.Standing(record))]++
		faulty += min(1, len(record.Faults))
	}
	gauge(faultyGauge, faulty)
	for state, count := range machines {
		gauge(machinesGauge, count, string(state))
	}

	for _, homes := range f.homes() {
		entitlement := homes[0]
		jobs, tasks, halted, paused := countJobs(homes)
		gauge(haltedGauge, halted, entitlement.Name)
		gauge(pausedGauge, paused, entitlement.Name)
		for state, count := range jobs {
			gauge(jobsGauge, count, entitlement.Name, string(state))
		}
		for stage, count := range tasks {
			gauge(tasksGauge, count, entitlement.Name, stage)
		}
	}
}

func countJobs(homes []*shard.Entitlement) (jobs map[structs.JobState]int, tasks map[string]int, halted, paused int) {
	jobs = map[structs.JobState]int{
		structs.JobPending: 0, structs.JobRunning: 0, structs.JobStopping: 0,
		structs.JobStopped: 0, structs.JobSucceeded: 0, structs.JobFailed: 0,
	}
	tasks = map[string]int{"wanted": 0, "placed": 0, "running": 0, "healthy": 0}

	for entitlement, job := range jobsAfter(homes, "") {
		summary := view.JobSummary(entitlement, job)
		jobs[summary.State]++
		tasks["placed"] += summary.Placed
		tasks["running"] += summary.Running
		tasks["healthy"] += summary.Healthy
		if !job.Stopped {
			tasks["wanted"] += summary.Count - summary.Succeeded - summary.Failed
		}
		if summary.Rollout.State == structs.RolloutHalted {
			halted++
		}
		if summary.Rollout.AwaitsPromotion {
			paused++
		}
	}
	return jobs, tasks, halted, paused
}
