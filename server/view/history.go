package view

import (
	"cmp"
	"fmt"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// JobHistory returns the versions that a job remembers, newest first.
func JobHistory(job *shard.Job) []structs.JobVersion {
	versions := job.History()
	history := make([]structs.JobVersion, len(versions))

	for i, version := range versions {
		history[i] = structs.JobVersion{
			Version: version.Number, CreatedAt: version.CreatedAt, CopyOf: version.CopyOf,
			Outcome: cmp.Or(version.Outcome, structs.VersionUnproven), Reason: version.Reason, EndedAt: version.EndedAt,
			Changes: []structs.FieldChange{}, Spec: version.Spec,
		}
		if i+1 < len(versions) {
			history[i].Changes = Diff(versions[i+1].Spec, version.Spec)
		}
	}

	if newest := &history[0]; newest.Outcome != structs.VersionProven && job.Rollout.State == structs.RolloutRunning && !job.Stopped {
		newest.Outcome, newest.Reason, newest.EndedAt = structs.VersionRolling, "", time.Time{}
	}
	return history
}

// awaited says what a rollout that is at its canaries waits for, or is "".
func awaited(job *shard.Job) string {
	if !job.OnTrial() || job.Stopped || job.Rollout.State != structs.RolloutRunning {
		return ""
	}

	newest, command := job.Newest(), "`twine job promote "+job.Newest().Spec.ID().String()+"`"
	chosen, healthy := job.Canaries()
	canaries := fmt.Sprintf("%d of %d healthy with version %d", healthy, chosen, newest.Number)

	switch {
	case job.Rollout.AwaitsPromotion:
		return fmt.Sprintf("%s (canaries: %s)", command, canaries)
	case job.Promotion == shard.PromotionAsked || newest.Spec.Update.AutoPromote:
		return fmt.Sprintf("its canaries (%s), and then goes on by itself", canaries)
	default:
		return fmt.Sprintf("its canaries (%s), and then %s", canaries, command)
	}
}
