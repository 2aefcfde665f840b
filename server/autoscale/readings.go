package autoscale

import (
	"cmp"
	"fmt"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/usage"
	"github.com/twine/twine/structs"
)

const (
	// firstSampleWait is how long a new task may have no sample: a rate takes two, and a metric must first be asked for.
	firstSampleWait = usage.MaxAge + peer.UsageInterval
	// One task in missingShare may have no sample, and is then taken to be like the rest.
	missingShare = 10
)

// source takes one signal's value from a task's sample, or says why it has none.
type source func(usage.Sample) (value float64, problem string)

// Read returns the load of an autoscaled job by each of its targets.
func Read(tracker *usage.Tracker, member *shard.Entitlement, job *shard.Job, now time.Time) (readings []Reading) {
	spec, id := &job.Newest().Spec, structs.JobID{Entitlement: member.Name, Name: job.Name}
	readings = Targets(job)

	for i := range readings {
		reading := &readings[i]
		if metric := spec.Autoscale.Metric(reading.Name); metric != nil && metric.Posted() {
			reading.takePosted(tracker, id, metric, now)
		} else {
			reading.addUp(tracker, id, job, now)
		}
	}
	return readings
}

// Targets returns the job's readings, with no load.
func Targets(job *shard.Job) (readings []Reading) {
	spec, requests := &job.Newest().Spec, leastRequests(job)
	if share := spec.Autoscale.CPU; share > 0 {
		readings = append(readings, Reading{Name: structs.SignalCPU, PerTask: share * cores(requests.CPU)})
	}
	if share := spec.Autoscale.Memory; share > 0 {
		readings = append(readings, Reading{Name: structs.SignalMemory, PerTask: share * float64(requests.Memory)})
	}
	for _, metric := range spec.Autoscale.Metrics {
		readings = append(readings, Reading{Name: metric.Name, PerTask: metric.Target})
	}
	return readings
}

// leastRequests keeps a version that asks for more from shrinking the job while tasks of an older one still do the work.
func leastRequests(job *shard.Job) structs.Requests {
	least := job.Newest().Spec.Resources.Requests()
	for _, task := range job.Tasks() {
		if task.Placed() {
			own := job.SpecOf(task).Resources
			least = structs.Requests{CPU: min(least.CPU, own.CPU), Memory: min(least.Memory, own.Memory)}
		}
	}
	return least
}

// starting reports whether a task is on its way to its first health. What it uses meanwhile is no load.
// One that has been available and is not now may be failing under its load, which counts.
func starting(job *shard.Job, task *shard.Task, now time.Time) bool {
	return unbroken(task) && !task.Healthy() && !task.Placement.Unconfirmed &&
		now.Sub(task.PlacedAt()) < job.Newest().Spec.Update.Deadline.Std()
}

// unbroken reports whether a task has neither failed nor ceased to be available since it was placed.
func unbroken(task *shard.Task) bool {
	run := &task.Placement.Run
	return run.Attempt == 0 && run.Exit == nil && task.UnavailableSince.Sub(task.PlacedAt()) < time.Second
}

func cores(cpu structs.CPU) float64 { return float64(cpu) / float64(structs.Core) }

func (r *Reading) takePosted(tracker *usage.Tracker, id structs.JobID, metric *structs.Metric, now time.Time) {
	posted := tracker.Posted(id, metric.Name)
	if r.Known = now.Sub(posted.At) <= metric.MaxAge.Std(); r.Known {
		r.Load, r.Posted = posted.Value, true
	} else {
		r.Problem = fmt.Sprintf("no value has been posted in the last %s, or since the last election", metric.MaxAge)
	}
}

func (r *Reading) addUp(tracker *usage.Tracker, id structs.JobID, job *shard.Job, now time.Time) {
	valueOf := sourceOf(r.Name)
	var seen, missing int
	var why string

	for index, task := range job.Tasks() {
		if !task.Placed() || task.Stopping() || starting(job, task, now) {
			continue
		}

		sample, current := tracker.Sample(structs.TaskID{Entitlement: id.Entitlement, Job: id.Name, Index: index}, task, now)
		value, problem := valueOf(sample)
		switch state := task.State(); {
		case task.Placement.Run.Suspended:
			problem = "it is suspended"
		case state != structs.TaskRunning && state != structs.TaskUnknown:
			problem = "it is not running"
		case !current:
			problem = "its agent has sent no sample"
		}

		switch {
		case problem == "":
			r.Load, seen = r.Load+value, seen+1
		case task.Placement.Run.Failures > 0 || now.Sub(task.Placement.HealthySince) > firstSampleWait:
			missing, why = missing+1, cmp.Or(why, fmt.Sprintf("task %d: %s", index, problem))
		}
	}

	switch r.Known = seen > 0; {
	case missing*missingShare > seen+missing:
		r.Problem = fmt.Sprintf("it is not known for %d of %s (%s)", missing, tasks(seen+missing), why)
	case seen > 0:
		r.Load *= float64(seen+missing) / float64(seen)
	case job.Count == 0:
		r.Known = true // No task uses anything.
	default:
		r.Problem = "no running task has reported it yet"
	}
}

func sourceOf(signal string) source {
	switch signal {
	case structs.SignalCPU:
		return func(sample usage.Sample) (float64, string) { return cores(sample.Used.CPU), "" }
	case structs.SignalMemory:
		return func(sample usage.Sample) (float64, string) { return float64(sample.Used.Memory), "" }
	}

	return func(sample usage.Sample) (float64, string) {
		if value, has := sample.Metrics[signal]; has {
			return value, ""
		}
		return 0, cmp.Or(sample.MetricProblem, "its agent has not read it")
	}
}
