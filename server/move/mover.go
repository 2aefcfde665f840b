// Package move rolls jobs from one entitlement into another. While a job moves it is in both, and
// this package carries word between the two halves: which indexes the giver has released, how many
// tasks are available in the taker, and what a user has told either. Each step changes one half.
//
// Step and Mover are the pure core, and Loop is its loop. It stops and places no task: the
// scheduler does that for each half, through the gate.
package move

import (
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/structs"
)

// Topics are the changes that a Mover must be told of.
var Topics = []fsm.Topic{shard.TopicJob}

// Mover knows which moves need another look. The zero value is that of a new leader.
type Mover struct {
	// Cross, if set, is told of each half whose partner's entitlement the state lacks, and that half is left to it.
	Cross func(id structs.JobID, partner string)

	// halves are the jobs that are moving. Each goes to the back after a step, so that none waits for another.
	halves []*watched
}

type watched struct {
	id  structs.JobID
	due bool
	// wake is when it is due even if nothing changes.
	wake time.Time
}

// Notice takes in changes that the state includes.
func (m *Mover) Notice(state *shard.State, changes fsm.Changes) {
	if changes.Everything {
		for entitlement := range state.Entitlements() {
			for job := range entitlement.Jobs() {
				m.notice(state, structs.JobID{Entitlement: entitlement.Name, Name: job.Name})
			}
		}
	}
	for _, change := range changes.List {
		m.notice(state, structs.JobID{Entitlement: change.Entitlement, Name: change.Name})
	}
}

// notice goes by the name alone, since the half that changed may have gone and left its partner.
func (m *Mover) notice(state *shard.State, id structs.JobID) {
	known := false
	for _, half := range m.halves {
		half.due = half.due || half.id.Name == id.Name
		known = known || half.id == id
	}
	if !known && moving(state, id) {
		m.halves = append(m.halves, &watched{id: id, due: true})
	}
}

func moving(state *shard.State, id structs.JobID) bool {
	_, job := state.Job(id)
	return job != nil && job.Move != nil
}

// partnerElsewhere returns the partner's entitlement if the job is moving and the state lacks that, and else "".
func partnerElsewhere(state *shard.State, id structs.JobID) string {
	if _, job := state.Job(id); job != nil && job.Move != nil && state.Entitlement(job.Move.Partner) == nil {
		return job.Move.Partner
	}
	return ""
}

// Next returns a step to commit, or nil. A step that was not committed is decided anew.
func (m *Mover) Next(state *shard.State, now time.Time) shard.Command {
	m.halves = slices.DeleteFunc(m.halves, func(half *watched) bool { return !moving(state, half.id) })

	for i, half := range m.halves {
		if partner := partnerElsewhere(state, half.id); partner != "" && m.Cross != nil {
			half.due, half.wake = true, time.Time{}
			m.Cross(half.id, partner)
			continue
		}
		if !half.due && (half.wake.IsZero() || now.Before(half.wake)) {
			continue
		}

		step, wake := Step(state, half.id, now)
		if half.due, half.wake = step != nil, wake; step != nil {
			m.halves = append(slices.Delete(m.halves, i, i+1), half)
			return step
		}
	}
	return nil
}

// Wake returns when Next may have a step even if nothing changes, or the zero time.
func (m *Mover) Wake() (first time.Time) {
	for _, half := range m.halves {
		first = pace.Earlier(first, half.wake)
	}
	return first
}
