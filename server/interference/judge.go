// Package interference infers jobs' traits from what their tasks use and wait for. Its core, Judge, reads no clock
// and commits nothing. It places no task: the allocator and the rebalancer read the traits that it has had stored.
package interference

import (
	"slices"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// RoundInterval is the time that one call of Round stands for.
const RoundInterval = 10 * time.Second

// A trait comes quickly and goes slowly, in rounds. Sensitivity lasts longest, because its sign ends as soon as it has been acted on.
const (
	roundsToGain            = int(time.Minute / RoundInterval)
	roundsToLoseHeaviness   = int(30 * time.Minute / RoundInterval)
	roundsToLoseSensitivity = int(24 * time.Hour / RoundInterval)
)

// inferable leaves out memory bandwidth, which nothing measures.
var inferable = [...]structs.Trait{
	structs.TraitLatencySensitive,
	structs.HeavyOn(structs.SharedCPU), structs.HeavyOn(structs.SharedDisk), structs.HeavyOn(structs.SharedNetwork),
}

// Judge weighs the evidence. A new one knows only the stored traits, so a new leader delays a change and undoes none.
// The zero value is ready.
type Judge struct {
	round  int
	doubts map[subject]doubt
}

type subject struct {
	job   structs.JobID
	id    uint64
	trait structs.Trait
	// held is what is stored. When that changes, the count begins anew.
	held bool
}

// doubt counts the rounds that speak against what is stored.
type doubt int

// Round returns the changes that are due, in a fixed order. One that is not committed is returned again.
func (j *Judge) Round(state *shard.State, samples Samples) (changes []shard.TraitChange) {
	next := map[subject]doubt{}
	for member := range state.Entitlements() {
		for job := range member.Jobs() {
			changes = append(changes, j.weigh(member, job, samples, next)...)
		}
	}
	j.round, j.doubts = j.round+1, next
	return changes
}

func (j *Judge) weigh(member *shard.Entitlement, job *shard.Job, samples Samples, next map[subject]doubt) (changes []shard.TraitChange) {
	spec := &job.Newest().Spec
	id := structs.JobID{Entitlement: member.Name, Name: job.Name}
	if !spec.Infers() {
		for _, stale := range job.InferredTraits {
			changes = append(changes, shard.TraitChange{Job: id, ID: job.ID, Trait: stale.Trait, Reason: "it has infer = false"})
		}
		return changes
	}

	var r reading
	if job.Tally.Running > 0 {
		r = read(member, job, samples, j.round)
	}

	declared := spec.Interference.Declared()
	for _, trait := range inferable {
		if slices.Contains(declared, structs.JobTrait{Trait: trait}) {
			continue
		}

		of, sign := subject{id, job.ID, trait, job.HasInferred(trait)}, r.signOf(trait, spec)
		count := j.doubts[of].after(sign, of.held)
		if count > 0 {
			next[of] = count
		}

		change := shard.TraitChange{Job: id, ID: job.ID, Trait: trait, Holds: !of.held}
		switch {
		case !of.held && sign.shown && count >= doubt(roundsToGain):
			change.Reason = r.reason(trait)
		case of.held && trait == structs.TraitLatencySensitive && count >= doubt(roundsToLoseSensitivity):
			change.Reason = "it has shown no sign of that for a day"
		case of.held && trait != structs.TraitLatencySensitive && count >= doubt(roundsToLoseHeaviness):
			change.Reason = "it has used little for 30 minutes"
		default:
			continue
		}
		changes = append(changes, change)
	}
	return changes
}

// after holds when nothing is measured. A trait is gained by showing more often than not, and lost only by an unbroken absence.
func (d doubt) after(s sign, held bool) doubt {
	switch {
	case !s.measured:
		return d
	case held && s.absent, !held && s.shown:
		return d + 1
	case held:
		return 0
	}
	return max(0, d-1)
}
