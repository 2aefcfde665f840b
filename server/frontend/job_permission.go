package frontend

import (
	"context"
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// limitOf returns a caller's role as commands carry it.
func limitOf(by structs.Identity) structs.Role {
	if by.Role == structs.RoleAdmin {
		return ""
	}
	return by.Role
}

// CheckChange says why the caller may not change a job. Whether the job exists is left to the write.
func (f *Frontend) CheckChange(ctx context.Context, by structs.Identity, id structs.JobID) error {
	held, err := f.route(ctx, id.Entitlement, nil)
	if err != nil {
		return err
	}
	if err := held.Sync(ctx); err != nil {
		return err
	}
	// A write to a job that the shard lacks goes on to the fleet jobs.
	if _, job := f.Replicas.StateOf(id.Entitlement).Job(id); job == nil {
		if err := f.Replicas.Root.Sync(ctx); err != nil {
			return err
		}
	}

	switch entitlement, job, _ := f.findJob(id); {
	case job == nil:
		return nil
	case job.Move != nil && !by.Scope.Covers(job.Move.Partner):
		return structs.Errorf(structs.CodeForbidden, "job %s is moving, and this token does not reach its other entitlement", id)
	default:
		return entitlement.CheckChange(limitOf(by), job)
	}
}

// homesIn returns the states of the entitlements within a scope.
func (f *Frontend) homesIn(scope structs.Scope) []*shard.Entitlement {
	return slices.DeleteFunc(slices.Concat(f.homes()...), func(e *shard.Entitlement) bool { return !scope.Covers(e.Name) })
}

// hintedError is an error that names other entitlements, with the same for a caller who may not see them.
type hintedError struct {
	error

	plain error
}

func (e hintedError) Unwrap() error { return e.error }

// WithoutHint returns the error for a token that has a scope.
func (e hintedError) WithoutHint() error { return e.plain }
