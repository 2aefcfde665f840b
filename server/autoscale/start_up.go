package autoscale

import (
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// StartUp returns how long a new task of the job takes from its placement until it is useful: what its file
// says, what its slowest task took, or what its quickest would take after a switch to its profile. Root's state may be nil.
func StartUp(pool *root.State, member *shard.Entitlement, job *shard.Job) time.Duration {
	spec := &job.Newest().Spec
	var switching, quickest, slowest time.Duration
	if pool != nil {
		if profile := pool.Profile(member.Owner.Spec.Profile); profile != nil {
			switching = profile.SwitchTimes().P90.Std()
		}
	}

	for _, task := range job.Tasks() {
		took := task.Placement.HealthySince.Sub(task.PlacedAt())
		if task.Healthy() && unbroken(task) && took > 0 {
			if slowest = max(slowest, took); quickest == 0 || took < quickest {
				quickest = took
			}
		}
	}
	return min(max(spec.Autoscale.StartUp.Std(), slowest, quickest+switching), structs.MaxStartUp.Std()).Round(time.Second)
}
