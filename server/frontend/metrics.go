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

// samples takes the figures of one scrape.
type samples chan<- prometheus.Metric

func (s samples) gauge(description *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labels...)
}

func (s samples) counter(description *prometheus.Desc, value float64, labels ...string) {
	s <- prometheus.MustNewConstMetric(description, prometheus.CounterValue, value, labels...)
}

// Describe implements prometheus.Collector. It names no metric, so the registry checks them as they are gathered.
func (*Frontend) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector, from this server's copy of the state.
func (f *Frontend) Collect(metrics chan<- prometheus.Metric) {
	f.collectAutoscaling(metrics)
	f.collectEntitlements(metrics)
	f.collectJobs(metrics)
	f.collectMachines(metrics)
	f.collectPower(metrics)
	f.collectProfiles(metrics)
	f.collectSchedulers(metrics)
	f.collectSchedules(metrics)
	f.collectSecrets(metrics)
	f.collectServices(metrics)
	f.collectShards(metrics)
	f.collectVolumes(metrics)
	f.collectWindows(metrics)
}

func (f *Frontend) collectMachines(out samples) {
	machines := map[structs.MachineState]int{}
	faulty := 0
	for record := range f.Replicas.Root.Store.State().Machines.All() {
		machines[view.MachineState(f.Replicas.Standing(record))]++
		faulty += min(1, len(record.Faults))
	}
	out.gauge(faultyGauge, float64(faulty))
	for _, state := range structs.MachineStates {
		out.gauge(machinesGauge, float64(machines[state]), string(state))
	}
}

func (f *Frontend) collectJobs(out samples) {
	for _, homes := range f.homes() {
		entitlement := homes[0]
		jobs, tasks, halted, paused := countJobs(homes)
		out.gauge(haltedGauge, float64(halted), entitlement.Name)
		out.gauge(pausedGauge, float64(paused), entitlement.Name)
		for state, count := range jobs {
			out.gauge(jobsGauge, float64(count), entitlement.Name, string(state))
		}
		for measure, count := range tasks {
			out.gauge(tasksGauge, float64(count), entitlement.Name, measure)
		}
	}
}

func countJobs(homes []*shard.Entitlement) (jobs map[structs.JobState]int, tasks map[string]int, halted, paused int) {
	jobs = map[structs.JobState]int{
		structs.JobPending: 0, structs.JobRunning: 0, structs.JobStopping: 0,
		structs.JobSuspended: 0, structs.JobScheduled: 0, structs.JobStopped: 0, structs.JobSucceeded: 0, structs.JobFailed: 0,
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
