package shard

import (
	"iter"

	"github.com/twine/twine/structs"
)

// HasTraits reports, at no cost, whether Traits may return any.
func (j *Job) HasTraits() bool { return j.Newest().Spec.Interference != nil }

// Traits returns those that the job declares.
func (j *Job) Traits() []structs.JobTrait { return j.Newest().Spec.Interference.Declared() }

// Jobs yields, in order, each job that has tasks here, and how many.
func (m *Machine) Jobs() iter.Seq2[structs.JobID, int] {
	return func(yield func(structs.JobID, int) bool) {
		for rest := m.Tasks; len(rest) > 0; {
			id, tasks := rest[0].JobID(), 1
			for tasks < len(rest) && rest[tasks].JobID() == id {
				tasks++
			}
			if rest = rest[tasks:]; !yield(id, tasks) {
				return
			}
		}
	}
}
