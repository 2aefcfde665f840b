package autoscale

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

const (
	// The margins over the peaks, in percent. Memory is a hard limit, and its samples miss short peaks.
	cpuMargin, memoryMargin = 115, 125
	// killedMargin is over a limit that a task has been killed at, since nobody knows how much more it needed.
	killedMargin = 150
	// goodEnough is how far, in percent, a request may be from the recommendation and stay.
	goodEnough = 15

	cpuStep     = structs.Core / 100
	memoryStep  = 16 * structs.MiB
	leastMemory = 2 * memoryStep
)

// Recommend returns better requests for a job from its summary, or nil if there are none.
// A resource that autoscale targets is left alone, since the count keeps its use at a share of whatever is asked for.
func Recommend(member *shard.Entitlement, job *shard.Job) *structs.Recommendation {
	summary, spec := member.Summary(job.Name), job.Newest().Spec
	if summary == nil {
		return nil
	}

	asked, killed := spec.Resources.Requests(), wasKilled(job)
	peak, observed := peaksOf(summary.History.Days)
	wanted := structs.Requests{
		CPU:    roundUp(max(peak.CPU*cpuMargin/100, cpuStep), cpuStep),
		Memory: roundUp(max(peak.Memory*memoryMargin/100, leastMemory, raisedTo(job)), memoryStep),
	}
	if spec.Resources.Exclusive {
		wanted.CPU = roundUp(wanted.CPU, structs.Core)
	}
	if killed {
		wanted.Memory = max(wanted.Memory, roundUp(asked.Memory*killedMargin/100, memoryStep), job.Newest().SubmittedRequests().Memory)
	}
	wanted = spec.Rightsize.Bound(wanted, spec.Resources.CPUMax)

	var reasons []string
	if (spec.Autoscale == nil || spec.Autoscale.CPU == 0) && adopt(&spec, &spec.Resources.CPU, wanted.CPU) {
		reasons = append(reasons, fmt.Sprintf("its busiest task has used %s of %s cores", peak.CPU, asked.CPU))
	}
	if (spec.Autoscale == nil || spec.Autoscale.Memory == 0) && adopt(&spec, &spec.Resources.Memory, wanted.Memory) {
		reason := fmt.Sprintf("its largest task has used %s of %s", peak.Memory, asked.Memory)
		if killed {
			reason = fmt.Sprintf("a task was killed at its limit of %s", asked.Memory)
		}
		reasons = append(reasons, reason)
	}

	if len(reasons) == 0 {
		return nil
	}
	return &structs.Recommendation{Requests: spec.Resources.Requests(), Reason: strings.Join(reasons, ", and "), Observed: observed}
}

// adopt changes one of the spec's requests, unless that is good enough or the spec's other fields do not allow it.
func adopt[T ~int64](spec *structs.Job, request *T, wanted T) bool {
	asked := *request
	if max(wanted-asked, asked-wanted) <= asked*goodEnough/100 {
		return false
	}
	if *request = wanted; spec.Validate() != nil {
		*request = asked
	}
	return *request != asked
}

// peaksOf passes over the busiest day's CPU once there are three, since a share may be exceeded now and then.
func peaksOf(days []structs.UsagePoint) (peak structs.Requests, observed structs.Duration) {
	var cpus []structs.CPU
	for _, day := range days {
		cpus, peak.Memory = append(cpus, day.PeakCPU), max(peak.Memory, day.PeakMemory)
		observed += structs.Duration(time.Duration(day.Seconds) * time.Second)
	}

	slices.Sort(cpus)
	if len(cpus) >= 3 {
		cpus = cpus[:len(cpus)-1]
	}
	peak.CPU = cpus[len(cpus)-1]
	return peak, observed
}

// wasKilled reports whether a task that has the newest limit last ended at it.
func wasKilled(job *shard.Job) bool {
	for _, task := range job.Tasks() {
		exit := task.Placement.Run.Exit
		if !task.Placed() && task.Last != nil {
			exit = task.Last.Exit
		}
		if exit != nil && exit.Cause == structs.ExitOutOfMemory && job.SpecOf(task).Resources.Memory == job.Newest().Spec.Resources.Memory {
			return true
		}
	}
	return false
}

// raisedTo returns the highest limit that the job has had to go up to from one of rightsize's, by a revert or
// otherwise, in its history. The peak that called for it may have fallen between two samples.
func raisedTo(job *shard.Job) (limit structs.Bytes) {
	history := job.History()
	for i, version := range history[:len(history)-1] {
		memory, before := version.Spec.Resources.Memory, history[i+1]
		if memory > before.Spec.Resources.Memory && (version.FileRequests != nil || before.FileRequests != nil) {
			limit = max(limit, memory)
		}
	}
	return limit
}

func roundUp[T ~int64](amount, step T) T { return (amount + step - 1) / step * step }

// Rightsize returns the command that applies a job's recommendation, or nil if that is not due.
func Rightsize(member *shard.Entitlement, job *shard.Job, now time.Time) *shard.RightsizeJob {
	if job.Newest().Spec.Rightsize == nil {
		return nil
	}
	observe := job.Newest().Spec.Rightsize.Observe
	// A limit of rightsize's own that kills tasks is raised at once.
	urgent := job.Newest().FileRequests != nil && wasKilled(job)
	if now.Sub(requestsSince(job)) < observe.Std() && !urgent {
		return nil
	}

	better := Recommend(member, job)
	if better == nil || better.Observed < observe || !job.MayRightsize(better.Requests) || hasFailed(job, better.Requests) {
		return nil
	}
	return &shard.RightsizeJob{
		Job: structs.JobID{Entitlement: member.Name, Name: job.Name}, ID: job.ID, Version: job.Newest().Number,
		Requests: better.Requests, Reason: better.Reason,
	}
}

// requestsSince returns since when the job's versions have had the requests of the newest.
func requestsSince(job *shard.Job) (since time.Time) {
	for _, version := range job.History() {
		if version.Spec.Resources.Requests() != job.Newest().Spec.Resources.Requests() {
			break
		}
		since = version.CreatedAt
	}
	return since
}

// hasFailed reports whether a rollout of these requests has been undone, so that it is not tried again and again.
func hasFailed(job *shard.Job, requests structs.Requests) bool {
	return slices.ContainsFunc(job.History(), func(version *shard.Version) bool {
		return version.FileRequests != nil && version.Outcome == structs.VersionReverted && version.Spec.Resources.Requests() == requests
	})
}
