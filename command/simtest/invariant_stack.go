package simtest

import (
	"slices"
	"time"

	"github.com/twine/twine/structs"
)

var (
	markSecretRolled = newMark("a task is stopped for a new value of its secret")
	markTickLaunched = newMark("a tick launches")
	markTickMissed   = newMark("a tick passes with no leader")
)

// watchSecrets checks that every placed task's version of its secret exists, and that a missing one stops no task.
func watchSecrets(v invariant) {
	v.on.changed.add(func(c *change) {
		for held := range holders(c.after) {
			version := held.spec().SecretVersions[secretName]
			if len(held.spec().SecretEnv) > 0 && (version == 0 || c.after.Secret(secretName).Value(version) == nil) {
				v.fail("%s needs version %d of its secret, which does not exist", held.stay, version)
			}
		}

		for _, held := range c.stopping {
			if newest := newestOf(held.job); len(newest.SecretEnv) > 0 && held.in(c.after).Operation.Cause == structs.CauseUpdate {
				if c.after.Secret(secretName) == nil {
					v.fail("%s is stopped for a version whose secret is missing", held.stay)
				}
				v.markIf(held.spec().SecretVersions[secretName] < newest.SecretVersions[secretName], markSecretRolled)
			}
		}
	})
}

// watchTicks checks that a job is launched only for a time that its line names, and never twice for one.
func watchTicks(v invariant) {
	type tick struct {
		job uint64
		at  time.Time
	}
	seen := map[tick]bool{}

	v.on.changed.add(func(c *change) {
		for job := range c.after.Jobs() {
			var earlier []structs.Launch
			if old := c.before.Job(job.Name); old != nil && old.ID == job.ID {
				earlier = old.Timetable.Launches
			}

			for _, launch := range job.Timetable.Launches {
				same := func(old structs.Launch) bool {
					return old.Tick.Equal(launch.Tick) && old.StartedAt.Equal(launch.StartedAt)
				}
				v.markIf(launch.State == structs.LaunchMissed, markTickMissed)
				if launch.StartedAt.IsZero() || slices.ContainsFunc(earlier, same) {
					continue
				}

				key := tick{job.ID, launch.Tick.UTC()}
				if seen[key] || key.at.Second()%7 != 0 {
					v.fail("job %s is launched for %s, and that has been done before: %t", job.Name, key.at, seen[key])
				}
				seen[key] = true
				v.mark(markTickLaunched)
			}
		}
	})
}
