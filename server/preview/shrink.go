package preview

import (
	"context"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// Stops returns, in the order of their jobs, the tasks of one shard that applying entitlements would put beyond
// their quotas or datacenters. They would be stopped, and start again only if there is room within those.
// Tasks that are to stop anyway, as when a lost machine has returned to an entitlement that had replaced it, are not its doing.
func Stops(ctx context.Context, stage Stage, now time.Time, command root.ApplyEntitlements) ([]structs.JobTasks, error) {
	stopped, err := quotaStops(ctx, stage, now, &command)
	if err != nil || len(stopped) == 0 {
		return nil, err
	}
	anyway, err := quotaStops(ctx, stage, now, nil)

	var more []structs.JobTasks
	for _, job := range stopped.list() {
		if job.Tasks -= len(anyway[job.JobID]); job.Tasks > 0 {
			more = append(more, job)
		}
	}
	return more, err
}

// quotaStops rehearses what follows from the command or, without one, from the state as it is.
func quotaStops(ctx context.Context, stage Stage, now time.Time, command *root.ApplyEntitlements) (tally, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	r, stopped := rehearse(ctx, stage, now), tally{}
	r.before = func(plan *shard.Plan) error {
		stopped.count(plan, func(queuing shard.Queuing) bool { return queuing.Cause == structs.CauseQuota })
		return nil
	}

	if command != nil {
		command.Basis = r.Root.State().Promises
		if err := r.Root.Do(now, command, nil); err != nil {
			return nil, err
		}
	}
	err := r.run(ctx)
	return stopped, err
}
