package shard

import (
	"fmt"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// A version waits for its images before its step and before any task stops: until each tag has a digest, and
// until the machines whose tasks it replaces have pulled them. The digests are part of the spec and of its hash.

// TopicImages changes when the named job begins to wait for images.
const TopicImages fsm.Topic = "images"

// AwaitsImages reports whether the job is to run, and its newest version waits for its images.
// Its secrets come first, since one may be the login.
func (j *Job) AwaitsImages() bool {
	return j.Newest().AwaitsImages && !j.Stopped && len(j.Newest().LacksSecrets) == 0
}

// Unprepared says what keeps a version from running, or is "".
func (v *Version) Unprepared() string {
	switch {
	case len(v.LacksSecrets) > 0:
		return "secret " + v.LacksSecrets[0] + " does not exist"
	case v.AwaitsImages:
		return "image is not ready"
	case v.AwaitsJobs:
		return "after names a job that is not ready"
	case v.AwaitsStep != 0:
		return "before_rollout step has not succeeded"
	}
	return ""
}

// Lacking returns the ids of the machines, in order, where a task runs without one of the spec's images.
func (j *Job) Lacking(spec *structs.TaskSpec) (machines []string) {
	wanted := spec.Images()
	if len(wanted) == 0 || j.Type() == structs.JobBatch {
		return nil
	}

	lacks := map[int]bool{}
	for _, version := range j.Versions {
		has := version.Spec.Images()
		lacks[version.Number] = slices.ContainsFunc(wanted, func(image structs.PinnedImage) bool { return !slices.Contains(has, image) })
	}
	for _, task := range j.Tasks() {
		if task.Placed() && lacks[task.Version] {
			machines = append(machines, task.Placement.Machine)
		}
	}
	slices.Sort(machines)
	return slices.Compact(machines)
}

// awaitImages says whether a version that is being added must wait. One that runs the same as the newest goes on where that is.
func (j *Job) awaitImages(added *Version) bool {
	if len(j.Versions) == 0 {
		return len(added.Spec.Unpinned()) > 0
	}
	if newest := j.Newest(); newest.Hash == added.Hash {
		return newest.AwaitsImages
	}
	return len(added.Spec.Unpinned())+len(j.Lacking(&added.Spec.TaskSpec)) > 0
}

// PrepareImages records how far the images of a job's newest version have come. It is void for any other version or rollout.
type PrepareImages struct {
	Job      structs.JobID `codec:"job"`
	ID       uint64        `codec:"id"`
	Version  int           `codec:"version"`
	Revision int           `codec:"revision"`

	// Digests are for its tags, of which one that has a digest keeps it. Pulled says that the machines have the images.
	Digests map[string]string `codec:"digests,omitempty"`
	Pulled  bool              `codec:"pulled,omitempty"`
	// Note is the progress, or a failure. With Halt, that halts the rollout until a later try succeeds.
	Note string `codec:"note,omitempty"`
	Halt bool   `codec:"halt,omitempty"`
}

// Kind implements fsm.Command.
func (*PrepareImages) Kind() string { return "job.prepare_images" }

// Preparation returns the command for a job as it is, with nothing to record yet.
func (j *Job) Preparation() PrepareImages {
	return PrepareImages{Job: j.Newest().Spec.ID(), ID: j.ID, Version: j.Newest().Number, Revision: j.Rollout.Revision}
}

// IsFor reports whether the job, which may be nil, still waits for what the command is about.
func (c *PrepareImages) IsFor(job *Job) bool {
	return job != nil && job.AwaitsImages() && job.ID == c.ID && job.Newest().Number == c.Version && job.Rollout.Revision == c.Revision
}

// Apply implements fsm.Command.
func (c *PrepareImages) Apply(step *fsm.Step, s *State) (any, error) {
	if _, job := s.Job(c.Job); !c.IsFor(job) {
		return nil, nil
	}

	return write(step, s, c.Job.Entitlement, func(tx *txn) (any, error) {
		job := tx.editJob(c.Job.Name)
		if job.ImageNote = c.Note; c.Halt {
			tx.endRollout(job, structs.RolloutHalted, c.Note)
			return nil, nil
		}

		version := *job.Newest()
		if version.Spec.Pin(c.Digests); version.Hash != version.Spec.Hash() {
			version.Hash = version.Spec.Hash()
			tx.jobEvent("rollout.pinned", job, fmt.Sprintf("has a digest for each image of version %d", version.Number))
		}
		ready := len(version.Spec.Unpinned()) == 0 && (c.Pulled || len(job.Lacking(&version.Spec.TaskSpec)) == 0)
		if ready {
			version.AwaitsImages, version.Outcome, version.Reason, version.EndedAt = false, "", "", time.Time{}
		}
		job.Versions = append(slices.Clone(job.Versions[:len(job.Versions)-1]), &version)

		if ready {
			tx.beginRollout(job, false)
			job.Rollout.PreparedAt = tx.step.Now
			tx.followWithStep(job)
		}
		return nil, nil
	})
}
