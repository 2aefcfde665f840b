package shard

import (
	"slices"
	"time"

	"github.com/twine/twine/structs"
)

// History returns the job's newest versions and its proven one, newest first.
func (j *Job) History() (versions []*Version) {
	for _, version := range slices.Backward(j.Versions) {
		if j.remembers(version, j.Newest()) {
			versions = append(versions, version)
		}
	}
	return versions
}

func (j *Job) remembers(version, newest *Version) bool {
	return version.Number > newest.Number-structs.MaxHistory || version.Number == j.Proven
}

// setOutcome records what became of the newest version. One that is proven stays so, whatever a later restart or scaling meets.
func (j *Job) setOutcome(outcome structs.VersionOutcome, reason string, now time.Time) {
	if j.Newest().Outcome != structs.VersionProven {
		j.editNewest(func(version *Version) { version.Outcome, version.Reason, version.EndedAt = outcome, reason, now })
	}
}

// concludeVersion records what the rollout, which has just ended, has shown of the newest version.
func (j *Job) concludeVersion(now time.Time) {
	j.Rollout.AwaitsPromotion = false

	switch {
	case j.Stopped:
		return
	case j.Rollout.State == structs.RolloutHalted:
		j.setOutcome(structs.VersionHalted, j.Rollout.Reason, now)
		return
	case j.Tally.Healthy > 0:
		j.Proven = j.Newest().Number
		j.setOutcome(structs.VersionProven, "", now)
	case j.Tally.Succeeded > 0:
		j.setOutcome(structs.VersionProven, "", now)
	}

	// A job with no tasks completes unproven, and has nothing left to hold back, unless it will grow by itself.
	if j.Count > 0 || j.Newest().Spec.Autoscale == nil {
		j.Promotion = PromotionDone
	}
}
