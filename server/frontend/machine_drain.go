package frontend

import (
	"context"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/handoff"
	"github.com/twine/twine/structs"
)

// CordonMachines keeps new tasks off machines.
func (f *Frontend) CordonMachines(ctx context.Context, key string, request structs.CordonMachinesRequest) (structs.MachineChange, error) {
	return f.changeMachines(ctx, key, &root.CordonMachines{Request: request})
}

// DrainMachines begins to move the tasks off machines.
func (f *Frontend) DrainMachines(ctx context.Context, key string, request structs.DrainMachinesRequest) (structs.MachineChange, error) {
	return f.changeMachines(ctx, key, &root.DrainMachines{Request: request})
}

// UndrainMachines puts machines back in service.
func (f *Frontend) UndrainMachines(ctx context.Context, key string, request structs.UndrainMachinesRequest) (structs.MachineChange, error) {
	change, err := f.changeMachines(ctx, key, &root.UndrainMachines{Selector: request.MachineSelector})

	machines := &f.Replicas.Root.Store.State().Machines
	for _, name := range change.Machines {
		if record := machines.Named(name); record != nil && record.Unavailable.Without(structs.SourceOperator).Any() {
			change.Closed = append(change.Closed, name)
		}
	}
	return change, err
}

// RemoveMachines removes machines that are down or drained. One that has an owner goes once its shard has released it.
func (f *Frontend) RemoveMachines(ctx context.Context, key string, request structs.RemoveMachinesRequest) (structs.MachineChange, error) {
	if err := f.Replicas.Root.Sync(ctx); err != nil {
		return structs.MachineChange{}, err
	}

	// A wrong selector is left to root, which alone can tell it from a repeated request.
	selected, _ := f.Replicas.Root.Store.State().Machines.Select(request.MachineSelector)
	var owners, names []string
	for _, record := range selected {
		if !slices.Contains(owners, record.Owner) {
			owners = append(owners, record.Owner)
		}
	}
	if err := f.Replicas.Sync(ctx, owners...); err != nil {
		return structs.MachineChange{}, err
	}

	for _, record := range selected {
		if held := f.Replicas.Standing(record).Held; held != nil && held.Held {
			return structs.MachineChange{}, structs.Errorf(structs.CodeConflict,
				"machine %s vanished with many others, so nothing was removed: if they are gone, first run `twine operator resume`", record.Name)
		}
		names = append(names, record.Name)
	}

	f.awaitAgreement(ctx, names)
	return f.changeMachines(ctx, key, &root.RemoveMachines{Selector: request.MachineSelector})
}

// changeMachines answers once the owners' shards have the change too, so that no task is placed after a cordon.
func (f *Frontend) changeMachines(ctx context.Context, key string, command root.Command) (change structs.MachineChange, _ error) {
	if err := fsm.Commit(ctx, f.Replicas.Root.Impatient(), fsm.Origin{Key: key}, command, &change); err != nil {
		return change, err
	}
	f.awaitAgreement(ctx, change.Machines)
	return change, nil
}

// awaitAgreement waits until root and the shards say the same of the named machines.
// It gives up soon: a shard that has no leader decides nothing either.
func (f *Frontend) awaitAgreement(ctx context.Context, names []string) {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()

	changed := f.WatchMachines(ctx)
	if f.Replicas.Root.Sync(ctx) != nil {
		return
	}

	for _, name := range names {
		for !f.agreed(f.Replicas.Root.Store.State().Machines.Named(name)) {
			select {
			case <-ctx.Done():
				return
			case <-changed:
			}
		}
	}
}

// agreed reports whether a machine's shard has root's record of it, which may be nil, and root the shard's verdict.
func (f *Frontend) agreed(record *broker.Machine) bool {
	if record == nil || record.Owner == "" {
		return true
	}
	held := f.Replicas.Standing(record).Held
	return held != nil && !handoff.GrantOf(record).NewerThan(held.Grant) && held.Lost() == record.Down()
}
