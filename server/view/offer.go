package view

import (
	"fmt"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

const whileSuspended = "the job is suspended until `twine job resume`"

// awaitedResumption is what the rollout of a suspended job waits for, or "".
func awaitedResumption(job *shard.Job) string {
	if job.Suspended && job.Rollout.State == structs.RolloutRunning {
		return "`twine job resume`, since the job is suspended"
	}
	return ""
}

// offerRemedy is the last resort for an opportunistic job that waits.
func (v *jobView) offerRemedy() string {
	owner := v.entitlement.Owner
	if owner.Spec.Reclaim == nil {
		return "add `reclaim {}` to entitlement " + owner.Name
	}
	return fmt.Sprintf("wait until the tasks of %s leave more unused (each offers nothing for its first %s, "+
		"less for a while after a peak, and a machine nothing for 30s after an eviction), "+
		"or run the job under another name without opportunistic", owner.Name, owner.Spec.Reclaim.Observe)
}
