package shard

import (
	"fmt"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// RightsizeJob makes a version that differs from the newest only in its requests.
type RightsizeJob struct {
	Job structs.JobID `codec:"job"`
	// ID and Version void it if the job has another version since, by a user or by this same command.
	ID      uint64 `codec:"id"`
	Version int    `codec:"version"`

	Requests structs.Requests `codec:"requests"`
	Reason   string           `codec:"reason"`
}

// Kind implements fsm.Command.
func (*RightsizeJob) Kind() string { return "job.rightsize" }

// Apply implements fsm.Command. It answers whether it has made the version.
func (c *RightsizeJob) Apply(step *fsm.Step, s *State) (any, error) {
	member, job := s.Job(c.Job)
	if job == nil || job.ID != c.ID || job.Newest().Number != c.Version || !job.MayRightsize(c.Requests) {
		return false, nil
	}

	tx := begin(step, s).of(member.Name)
	job = tx.editJob(job.Name)
	before := job.Newest()
	tx.addVersion(job, withRequests(before.Spec, c.Requests))

	// Only the requests are new, so it waits for no step, image or other job, and keeps the standing of whoever submitted it.
	added := job.Newest()
	added.Restricted, added.AwaitsStep, added.AwaitsJobs, added.AwaitsImages = before.Restricted, 0, false, false
	added.FileRequests = new(before.SubmittedRequests())
	job.Promotion = PromotionDone

	tx.jobEvent("job.rightsized", job, fmt.Sprintf("asks for %s cores and %s, as version %d: %s",
		c.Requests.CPU, c.Requests.Memory, added.Number, c.Reason))
	tx.beginRollout(job, true)
	return true, nil
}

// MayRightsize reports whether the job asks for it, and nothing else is under way. A proven
// version that has halted may get more memory, since a limit of rightsize's own may be what halted it.
func (j *Job) MayRightsize(requests structs.Requests) bool {
	newest := j.Newest()
	mends := j.Rollout.State == structs.RolloutHalted && newest.FileRequests != nil && j.Fallback() == nil &&
		requests.Memory > newest.Spec.Resources.Memory
	return newest.Spec.Rightsize != nil && j.atWork() && !j.Preparing() && (j.Rollout.State == structs.RolloutComplete || mends)
}

// SubmittedRequests returns those that the version's file had.
func (v *Version) SubmittedRequests() structs.Requests {
	if v.FileRequests != nil {
		return *v.FileRequests
	}
	return v.Spec.Resources.Requests()
}

func withRequests(spec structs.Job, requests structs.Requests) structs.Job {
	spec.Resources.CPU, spec.Resources.Memory = requests.CPU, requests.Memory
	return spec
}

// keptRequests gives a spec the requests that rightsize has arrived at, if its file still asks for the same.
// It then also returns those of the file.
func (j *Job) keptRequests(spec structs.Job) (structs.Job, *structs.Requests) {
	newest := j.Newest()
	sameAsk := newest.SubmittedRequests() == spec.Resources.Requests() && newest.Spec.Resources.Exclusive == spec.Resources.Exclusive
	if spec.Rightsize == nil || newest.FileRequests == nil || !sameAsk {
		return spec, nil
	}
	return withRequests(spec, spec.Rightsize.Bound(newest.Spec.Resources.Requests(), spec.Resources.CPUMax)), newest.FileRequests
}
