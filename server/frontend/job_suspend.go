package frontend

import (
	"context"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// SuspendJob has a job's tasks frozen.
func (f *Frontend) SuspendJob(ctx context.Context, key string, id structs.JobID) (structs.JobChange, error) {
	return f.change(ctx, key, id, &shard.SuspendJob{Job: id}, nil)
}

// ResumeJob has a suspended job's tasks thawed.
func (f *Frontend) ResumeJob(ctx context.Context, key string, id structs.JobID) (structs.JobChange, error) {
	return f.change(ctx, key, id, &shard.SuspendJob{Job: id, Resume: true}, nil)
}
