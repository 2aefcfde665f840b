package frontend

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/preview"
	"github.com/twine/twine/structs"
)

// maxAffinityWarnings bounds the warnings about other jobs that name a job which moves.
const maxAffinityWarnings = 10

// MoveJob rolls a job into another entitlement. Of a job that is moving, either half may be named.
// The answer names the half that gives.
func (f *Frontend) MoveJob(
	ctx context.Context, key string, by structs.Identity, id structs.JobID, request structs.MoveJobRequest,
) (structs.JobChange, error) {
	if err := f.Replicas.Sync(ctx, id.Entitlement, request.To); err != nil {
		return structs.JobChange{}, err
	}

	// Whether the job exists is left to the shard, which alone can tell a repeated request from a wrong name.
	var warnings []string
	var checked structs.SpecHash
	switch from, job, err := f.job(id); {
	case err != nil:
	case job.Move == nil:
		if err := f.checkAllowedIn(request.To, by, job); err != nil {
			return structs.JobChange{}, err
		}
		if warnings, err = f.checkMove(ctx, from, job, request); err != nil {
			return structs.JobChange{}, err
		}
		checked = job.Newest().Hash
	case request.To == id.Entitlement:
		id.Entitlement = job.Move.Partner
	}

	command := &shard.MoveJob{Job: id, To: request.To}
	if limitOf(by) != "" {
		command.Checked = &checked
	}
	change, err := f.changeInShard(ctx, key, id, command, nil)
	change.Warnings = append(change.Warnings, warnings...)
	return change, err
}

// checkAllowedIn refuses a job that reaches further into its machines than the caller could have it do in an entitlement.
func (f *Frontend) checkAllowedIn(name string, by structs.Identity, job *shard.Job) error {
	if to := f.Replicas.Root.Store.State().Entitlement(name); to != nil && limitOf(by) != "" {
		return to.Spec.Permits(&job.Newest().Spec.TaskSpec)
	}
	return nil
}

// checkMove refuses a move that could not begin or, unless it is forced, finish. It returns the warnings about one that may.
func (f *Frontend) checkMove(
	ctx context.Context, from *shard.Entitlement, job *shard.Job, request structs.MoveJobRequest,
) ([]string, error) {
	if job.Newest().Spec.Scope == structs.ScopeFleet {
		return nil, structs.Errorf(structs.CodeConflict,
			"job %s/%s is a fleet job, which runs on every machine and cannot move: delete it, and run it in %s", from.Name, job.Name, request.To)
	}
	if err := from.CheckDeparture(job, request.To); err != nil {
		return nil, err
	}

	spec := job.Newest().Spec
	spec.Entitlement = request.To
	if _, err := f.route(ctx, request.To, func(to *shard.Entitlement) error { return to.CheckArrival(spec, job.Count) }); err != nil {
		return nil, err
	}
	if err := checkScopes(f.Replicas.Fleet.Store, []structs.Job{spec}); err != nil {
		return nil, err
	}

	if !request.Force {
		id := structs.JobID{Entitlement: from.Name, Name: job.Name}
		stage, err := f.stageOfMove(from.Name, request.To)
		if err != nil {
			return nil, err
		}

		// The rest of the request's time is for the commit.
		rehearsing, cancel := context.WithTimeout(ctx, syncTimeout)
		defer cancel()

		switch obstacle, err := preview.Move(rehearsing, stage, time.Now(), id, request.To); {
		case err != nil && errors.Is(rehearsing.Err(), context.DeadlineExceeded):
			return nil, structs.Errorf(structs.CodeTooLarge, "whether job %s fits in %s could not be worked out in time: -force skips that",
				id, request.To)
		case err != nil:
			return nil, err
		case obstacle != "":
			return nil, unconfirmed("force", fmt.Sprintf("job %s does not fit in %s (-force goes on anyway): %s",
				id, request.To, obstacle))
		}
	}
	return append(controlWarnings(from, job, request.To), affinityWarnings(from, job)...), nil
}

// stageOfMove returns a stage that has both entitlements, whichever shards they are in.
func (f *Frontend) stageOfMove(from, to string) (preview.Stage, error) {
	held, err := f.Replicas.ShardOf(from)
	if err != nil {
		return preview.Stage{}, err
	}

	stage, there := preview.Stage{Root: f.Replicas.Root.Store, Shard: held.Store, Name: held.Name}, f.Replicas.StateOf(to)
	if guest := there.Entitlement(to); guest != nil && held.Store.State().Holding(to) == nil {
		return stage.WithGuest(guest, there, time.Now())
	}
	return stage, nil
}

// controlWarnings tells of the jobs that a move parts from their controllers, since task_control names a job of one entitlement.
func controlWarnings(from *shard.Entitlement, job *shard.Job, to string) (warnings []string) {
	const waits = "until one does, each stop waits for max_delay"
	if control := job.Newest().Spec.TaskControl; control != nil && control.Job != "" {
		warnings = append(warnings, fmt.Sprintf("its task_control will name %s/%s, and a job of that name must serve it: %s",
			to, control.Job, waits))
	}
	for other := range from.Jobs() {
		if control := other.Newest().Spec.TaskControl; control != nil && control.Job == job.Name && len(warnings) < maxAffinityWarnings {
			warnings = append(warnings, fmt.Sprintf("job %s/%s names it in task_control, and no job will serve that controller: %s",
				from.Name, other.Name, waits))
		}
	}
	return warnings
}

// affinityWarnings tells of the near and apart rules that a move cuts, since those name jobs of one entitlement.
func affinityWarnings(from *shard.Entitlement, job *shard.Job) (warnings []string) {
	for other := range from.Jobs() {
		switch {
		case other == job:
		case len(warnings) == maxAffinityWarnings:
			return warnings
		case names(job, other):
			warnings = append(warnings, fmt.Sprintf("its near or apart names job %s, which stays in %s and will not count", other.Name, from.Name))
		case names(other, job):
			warnings = append(warnings, fmt.Sprintf("job %s/%s names it in near or apart, and will no longer find it", from.Name, other.Name))
		}
	}
	return warnings
}

func names(job, other *shard.Job) bool {
	spec, named := &job.Newest().Spec, func(affinity structs.Affinity) bool { return affinity.Job == other.Name }
	return slices.ContainsFunc(spec.Near, named) || slices.ContainsFunc(spec.Apart, named)
}

// lastingHalf returns the half of a moving job that will be left, or else id. A stop of
// either half stops both, but only that one is there to show when the stop is complete.
func (f *Frontend) lastingHalf(ctx context.Context, id structs.JobID) structs.JobID {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	if _, job, err := f.job(id); err != nil || job.Move == nil || f.Replicas.Sync(ctx, id.Entitlement, job.Move.Partner) != nil {
		return id
	}

	if _, job, err := f.job(id); err == nil && job.Move != nil && job.Move.Giving {
		partner := structs.JobID{Entitlement: job.Move.Partner, Name: id.Name}
		if _, taker, err := f.job(partner); err == nil && taker.Move != nil && taker.Move.ID == job.Move.ID {
			return partner
		}
	}
	return id
}
