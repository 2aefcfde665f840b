package view

import (
	"cmp"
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
