package frontend

import (
	"context"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

// JobHistory returns the versions that a job remembers, newest first.
func (f *Frontend) JobHistory(id structs.JobID) ([]structs.JobVersion, error) {
	_, job, err := f.job(id)
	if err != nil {
		return nil, err
	}
	return view.JobHistory(job), nil
}

// RevertJob makes a new version with the spec of an earlier one.
func (f *Frontend) RevertJob(
	ctx context.Context, key string, by structs.Identity, id structs.JobID, version int,
) (structs.JobChange, error) {
	return f.change(ctx, key, id, &shard.RevertJob{Job: id, Version: version, CallerRole: limitOf(by)}, nil)
}

// PromoteJob lets a job's newest version go beyond its canaries.
func (f *Frontend) PromoteJob(ctx context.Context, key string, id structs.JobID, version int) (structs.JobChange, error) {
	return f.change(ctx, key, id, &shard.PromoteJob{Job: id, Version: version}, nil)
}
