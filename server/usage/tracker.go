// Package usage follows what tasks use. Any server passes its agents' samples to the leader of their shard, which keeps
// the newest in memory and logs only a summary of each job. It decides nothing: other loops read it.
package usage

import (
	"maps"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// MaxAge is how long a sample counts as current. It allows for two that are lost.
const MaxAge = 3*peer.UsageInterval + peer.UsageInterval/2

// Sample is the newest that is known of a run.
type Sample struct {
	peer.RunUsage

	// At is when the leader heard it. No agent's clock is trusted.
	At time.Time
}

// Tracker is the pure core: what one leader has heard. The zero value is ready.
type Tracker struct {
	jobs map[structs.JobID]*tracked
	// closed are the records of periods that have ended, and that Sweep has yet to return.
	closed []shard.UsageRecord
}

type tracked struct {
	id      uint64
	samples map[int]Sample
	posted  map[string]Posted
	period  period
}

// Hear takes a report, and returns how many of its figures were absurd. It passes over a run that the machine does not have.
func (t *Tracker) Hear(state *shard.State, report peer.UsageReport, now time.Time) (ignored int) {
	for _, run := range report.Runs {
		member, job := state.Job(run.Task.JobID())
		if job == nil {
			continue
		}
		task := job.Task(run.Task.Index)
		if task.Placement.Machine != report.Machine || !task.MayRun(run.Run) {
			continue
		}
		if !credible(run.Used, member.Machine(report.Machine).Facts, job.SpecOf(task)) {
			ignored++
			continue
		}

		ignored += dropAbsurdMetrics(&run)
		t.add(t.track(run.Task.JobID(), job), Sample{RunUsage: run, At: now})
	}
	return ignored
}

func (t *Tracker) track(id structs.JobID, job *shard.Job) *tracked {
	if t.jobs == nil {
		t.jobs = map[structs.JobID]*tracked{}
	}
	if known := t.jobs[id]; known == nil || known.id != job.ID {
		t.jobs[id] = &tracked{id: job.ID, samples: map[int]Sample{}, posted: map[string]Posted{}}
	}
	return t.jobs[id]
}

func (t *Tracker) add(job *tracked, sample Sample) {
	if job.period.endedBy(sample.At) {
		t.close(sample.Task.JobID(), job)
	}
	// An agent that repeats itself gains no weight.
	if last, known := job.samples[sample.Task.Index]; !known || sample.At.Sub(last.At) >= peer.UsageInterval/2 {
		job.period.add(sample)
	}
	job.samples[sample.Task.Index] = sample
}

func (t *Tracker) close(id structs.JobID, job *tracked) {
	t.closed = append(t.closed, shard.UsageRecord{Job: id, ID: job.id, Through: job.period.last, Point: job.period.point()})
	job.period = period{}
}

// Sample returns that of the task's run, and whether it is current.
func (t *Tracker) Sample(ref structs.TaskID, task *shard.Task, now time.Time) (sample Sample, current bool) {
	if job := t.jobs[ref.JobID()]; job != nil {
		sample, current = job.samples[ref.Index]
	}
	return sample, current && task.MayRun(sample.Run) && now.Sub(sample.At) <= MaxAge
}

// Machine returns what the tasks on one of an owner's machines use together, and whether any of them has a current sample.
func (t *Tracker) Machine(owner *shard.Entitlement, machine *shard.Machine, now time.Time) (used structs.Resources, known bool) {
	for _, ref := range machine.Tasks {
		if sample, current := t.Sample(ref, owner.JobOf(ref).Task(ref.Index), now); current {
			used.CPU, used.Memory, known = used.CPU+sample.Used.CPU, used.Memory+sample.Used.Memory, true
		}
	}
	return used, known
}

// Sweep forgets what is old, and returns the records that are to be stored.
func (t *Tracker) Sweep(state *shard.State, now time.Time) []shard.UsageRecord {
	for id, known := range t.jobs {
		member, job := state.Job(id)
		if job == nil || job.ID != known.id {
			delete(t.jobs, id)
			continue
		}

		if known.period.endedBy(now) || (member.Summary(id.Name) == nil && known.period.covered() >= firstRecord) {
			t.close(id, known)
		}
		maps.DeleteFunc(known.samples, func(_ int, sample Sample) bool { return now.Sub(sample.At) > MaxAge })
		maps.DeleteFunc(known.posted, func(name string, _ Posted) bool { return job.Newest().Spec.Autoscale.Metric(name) == nil })
		if len(known.samples)+len(known.posted) == 0 && known.period.samples == 0 {
			delete(t.jobs, id)
		}
	}

	records := t.closed
	t.closed = nil
	sortRecords(records)
	return records
}
