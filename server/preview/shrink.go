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
func Stops(ctx context.Context, stage Stage, now time.Time, command root.ApplyEntitlements) ([]structs.JobTasks, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	r, stopped := rehearse(ctx, stage, now), tally{}
	r.before = func(plan *shard.Plan) error {
		stopped.count(plan, func(queuing shard.Queuing) bool { return queuing.Cause == structs.CauseQuota })
		return nil
	}

	command.Basis = r.Root.State().Promises
	if err := apply(r.Root, now, &command, nil); err != nil {
		return nil, err
	}
	err := r.run(ctx)
	return stopped.list(), err
}
