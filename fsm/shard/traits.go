package shard

import (
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// HasTraits reports, at no cost, whether Traits may return any.
func (j *Job) HasTraits() bool {
	return j.Newest().Spec.Interference != nil || len(j.InferredTraits) > 0
}

// Traits returns those that the job declares, and then any others that are inferred.
func (j *Job) Traits() []structs.JobTrait {
	spec := &j.Newest().Spec
	traits := spec.Interference.Declared()
	for _, inferred := range j.InferredTraits {
		if spec.Infers() && !slices.ContainsFunc(traits, isTrait(inferred.Trait)) {
			traits = append(traits, inferred)
		}
	}
	return traits
}

// HasInferred reports whether the trait is among those that are stored.
func (j *Job) HasInferred(trait structs.Trait) bool {
	return slices.ContainsFunc(j.InferredTraits, isTrait(trait))
}

func isTrait(trait structs.Trait) func(structs.JobTrait) bool {
	return func(known structs.JobTrait) bool { return known.Trait == trait }
}

// InferTraits stores what has been concluded from jobs' usage. A change that has been made already is skipped.
type InferTraits struct {
	Changes []TraitChange `codec:"changes"`
}

// TraitChange says that a job has a trait, or has it no longer, and why.
type TraitChange struct {
	Job    structs.JobID `codec:"job"`
	ID     uint64        `codec:"id"`
	Trait  structs.Trait `codec:"trait"`
	Holds  bool          `codec:"holds,omitempty"`
	Reason string        `codec:"reason"`
}

// Kind implements fsm.Command.
func (*InferTraits) Kind() string { return "job.infer_traits" }

// Apply implements fsm.Command.
func (c *InferTraits) Apply(step *fsm.Step, s *State) (any, error) {
	open := begin(step, s)
	for _, change := range c.Changes {
		if member, job := s.Job(change.Job); job != nil && job.ID == change.ID && job.HasInferred(change.Trait) != change.Holds {
			open.of(member.Name).infer(change)
		}
	}
	return nil, nil
}

func (tx *txn) infer(change TraitChange) {
	job, verdict := tx.editJob(change.Job.Name), "is taken to be "
	job.InferredTraits = slices.DeleteFunc(slices.Clone(job.InferredTraits), isTrait(change.Trait))
	if change.Holds {
		gained := structs.JobTrait{Trait: change.Trait, Inferred: true, Reason: change.Reason, Since: tx.step.Now}
		job.InferredTraits = append(job.InferredTraits, gained)
	} else {
		verdict = "is no longer taken to be "
	}
	tx.jobEvent("job.inferred", job, verdict+change.Trait.Words()+": "+change.Reason)
}
