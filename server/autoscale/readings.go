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
	// warmUp is how long a task that is not healthy is taken to be starting. After that it may be failing under its load, which counts.
	warmUp = time.Minute
)

// source takes one signal's value from a task's sample, or says why it has none.
type source func(usage.Sample) (value float64, problem string)

// Read returns the load of an autoscaled job by each of its targets.
func Read(tracker *usage.Tracker, member *shard.Entitlement, job *shard.Job, now time.Time) (readings []Reading) {
	spec, id := &job.Newest().Spec, structs.JobID{Entitlement: member.Name, Name: job.Name}
	readings = Targets(spec)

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
func Targets(spec *structs.Job) (readings []Reading) {
	if share := spec.Autoscale.CPU; share > 0 {
		readings = append(readings, Reading{Name: structs.SignalCPU, PerTask: share * cores(spec.Resources.CPU)})
	}
	if share := spec.Autoscale.Memory; share > 0 {
		readings = append(readings, Reading{Name: structs.SignalMemory, PerTask: share * float64(spec.Resources.Memory)})
	}
	for _, metric := range spec.Autoscale.Metrics {
		readings = append(readings, Reading{Name: metric.Name, PerTask: metric.Target})
	}
	return readings
}

func cores(cpu structs.CPU) float64 { return float64(cpu) / float64(structs.Core) }

func (r *Reading) takePosted(tracker *usage.Tracker, id structs.JobID, metric *structs.Metric, now time.Time) {
	posted := tracker.Posted(id, metric.Name)
	if r.Known = now.Sub(posted.At) <= metric.MaxAge.Std(); r.Known {
		r.Load = posted.Value
	} else {
		r.Problem = fmt.Sprintf("no value has been posted in the last %s, or since the last election", metric.MaxAge)
	}
}

func (r *Reading) addUp(tracker *usage.Tracker, id structs.JobID, job *shard.Job, now time.Time) {
	valueOf := sourceOf(r.Name)
	var seen, missing int
	var why string

	for index, task := range job.Tasks() {
		age := now.Sub(task.PlacedAt())
		running := task.State() == structs.TaskRunning || task.State() == structs.TaskUnknown
		if !running || (!task.Healthy() && age < max(warmUp, job.Newest().Spec.Autoscale.StartUp.Std())) {
			continue
		}

		sample, current := tracker.Sample(shard.TaskRef{Entitlement: id.Entitlement, Job: id.Name, Index: index}, task, now)
		value, problem := valueOf(sample)
		if !current {
			problem = "its agent has sent no sample"
		} else if task.Placement.Run.Suspended {
			problem = "it is suspended"
		}

		switch {
		case problem == "":
			r.Load, seen = r.Load+value, seen+1
		case now.Sub(task.Placement.HealthySince) > firstSampleWait:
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
