package frontend

import (
	"context"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// settleTimeout bounds the wait for root and a shard to agree on a write that is committed. They do so by themselves anyway.
const settleTimeout = 3 * time.Second

// ApplyEntitlements creates or replaces entitlements and machine types, all or none.
func (f *Frontend) ApplyEntitlements(
	ctx context.Context, key string, request structs.ApplyEntitlementsRequest,
) (structs.ApplyEntitlementsResponse, error) {
	var response structs.ApplyEntitlementsResponse
	if err := f.CheckWrite(); err != nil {
		return response, err
	}

	command := &root.ApplyEntitlements{Entitlements: request.Entitlements, MachineTypes: request.MachineTypes}
	if size := structs.Bytes(len(fsm.Marshal(command))); size > maxPartBytes {
		return response, structs.Errorf(structs.CodeTooLarge,
			"these entitlements take %s, and at most %s can be applied together: split them up", size, structs.Bytes(maxPartBytes))
	}

	var touched []string
	for _, spec := range request.Entitlements {
		touched = append(touched, spec.Name)
	}

	var err error
	for tried := false; ; tried = true {
		if err := f.Replicas.Sync(ctx, touched...); err != nil {
			return response, err
		}
		state := f.Replicas.Root.Store.State()
		if tried && state.Promises == command.Basis {
			return response, err
		}

		var warnings []string
		if warnings, err = f.checkApply(ctx, state, request); err != nil {
			return response, err
		}

		foreseen := foresee(state, request)
		if foreseen.Warnings = slices.Concat(warnings, f.oversights(state, request)); request.DryRun {
			return foreseen, nil
		}

		// Root refuses the command as unavailable if other promises were made since the checks, which are then made again.
		command.Basis, command.Down = state.Promises, f.Replicas.Leaderless()
		if err = fsm.Commit(ctx, f.Replicas.Root.Impatient(), fsm.Origin{Key: key}, command, &response); err == nil {
			response.Changes, response.Warnings = foreseen.Changes, foreseen.Warnings
			f.settle(ctx, func(state *root.State) bool { return f.hasAdopted(state, request.Entitlements) })
		}
		if structs.CodeOf(err) != structs.CodeUnavailable {
			return response, err
		}
	}
}

// hasAdopted reports whether the shards have root's present terms of the entitlements and of their parents.
func (f *Frontend) hasAdopted(state *root.State, specs []structs.Entitlement) bool {
	lags := func(name string) bool {
		record := state.Entitlement(name)
		if record == nil {
			return false
		}
		held := f.adopted(record)
		return held == nil || held.Revision < record.Revision
	}
	return !slices.ContainsFunc(specs, func(spec structs.Entitlement) bool { return lags(spec.Name) || lags(spec.Parent) })
}

// DeleteEntitlement closes an entitlement that has no jobs and no children. It goes once its machines are back in the pool.
func (f *Frontend) DeleteEntitlement(ctx context.Context, key, name string) error {
	_, err := f.route(ctx, name, func(e *shard.Entitlement) error { return e.CheckClose() })
	if err != nil {
		return err
	}
	record := f.Replicas.Root.Store.State().Entitlement(name)
	if record == nil {
		return nil
	}
	if err := f.checkNoFleetJobs(ctx, name); err != nil {
		return err
	}

	closing := &shard.CloseEntitlement{Entitlement: name}
	if err := fsm.Commit(ctx, f.Replicas.Home(name), fsm.Origin{Key: key + "/0"}, closing, nil); err != nil {
		return err
	}

	// A parent can be deleted next only once its shard knows that the child has gone.
	f.settle(ctx, func(state *root.State) bool {
		now := state.Entitlement(name)
		return (now == nil || now.ID != record.ID) && f.hasAdopted(state, []structs.Entitlement{{Name: record.Spec.Parent}})
	})
	return nil
}

// settle waits a short while for a condition on root's and the shards' entitlements.
func (f *Frontend) settle(ctx context.Context, done func(*root.State) bool) {
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()

	changed := f.watch(ctx, []fsm.Change{{Topic: root.TopicEntitlement}, {Topic: root.TopicShards}}, fsm.Change{Topic: shard.TopicTerms})
	if f.Replicas.Root.Sync(ctx) != nil {
		return
	}
	for !done(f.Replicas.Root.Store.State()) {
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}
