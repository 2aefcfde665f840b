package frontend

import (
	"cmp"
	"context"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/server/promise"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

// ListEntitlements returns a page of the entitlements, in the order of their names.
func (f *Frontend) ListEntitlements(page paging.Page) (entitlements []structs.EntitlementSummary, next string, err error) {
	state := f.Replicas.Root.Store.State()
	for _, record := range state.EntitlementsAfter(page.After) {
		if !page.Scope.Covers(record.Name) || !page.Finds(record.Name) {
			continue
		}
		if len(entitlements) == page.Limit {
			return entitlements, entitlements[len(entitlements)-1].Name, nil
		}
		entitlements = append(entitlements, f.viewOf(state, record).Summary())
	}
	return entitlements, "", nil
}

// EntitlementStatus returns an entitlement with how its promise stands.
func (f *Frontend) EntitlementStatus(name string) (structs.EntitlementStatus, error) {
	if _, err := f.Replicas.ShardOf(name); err != nil {
		return structs.EntitlementStatus{}, err
	}

	state := f.Replicas.Root.Store.State()
	record := state.Entitlement(name)
	if record == nil {
		return structs.EntitlementStatus{}, root.NoEntitlement(name)
	}

	status := f.viewOf(state, record).Status(promise.Assess(f.machinesUp(state), promisesOf(state), name))
	status.Migration = f.underway(cmp.Or(record.Spec.Parent, name))
	return status, nil
}

// MachineTypes returns the types that have been described, in the order of their names.
func (f *Frontend) MachineTypes() []structs.MachineType {
	return machineTypesOf(f.Replicas.Root.Store.State())
}

// WatchEntitlements signals when any entitlement or machine type may have changed.
func (f *Frontend) WatchEntitlements(ctx context.Context) <-chan struct{} {
	return f.watch(ctx, []fsm.Change{{Topic: root.TopicEntitlement}, {Topic: broker.TopicMachine}, {Topic: root.TopicShards}},
		fsm.Change{Topic: shard.TopicTerms}, fsm.Change{Topic: shard.TopicJob}, fsm.Change{Topic: shard.TopicMachineSet},
		fsm.Change{Topic: shard.TopicTransit})
}

func (f *Frontend) viewOf(state *root.State, record *root.Entitlement) view.Entitlement {
	return view.Entitlement{Root: state, Record: record, Held: f.adopted(record), Fleet: f.Replicas.Fleet.Store.State()}
}

// adopted returns the shard's state of an entitlement, or nil. That of a deleted one of the same name does not count.
func (f *Frontend) adopted(record *root.Entitlement) *shard.Entitlement {
	if held := f.Replicas.StateOf(record.Name).Entitlement(record.Name); held != nil && held.ID == record.ID {
		return held
	}
	return nil
}

// machinesUp returns the machines that promises can be kept with, whoever has them now.
func (f *Frontend) machinesUp(state *root.State) *promise.Fleet {
	fleet := &promise.Fleet{}
	for record := range state.Machines.All() {
		if f.isUp(record) {
			fleet.Add(record.Facts.Topology, record.Facts.Type, record.Facts.Capacity)
		}
	}
	return fleet
}

// isUp asks the shard too, since root is not told of a machine that is held there after a mass loss.
func (f *Frontend) isUp(record *broker.Machine) bool {
	return record.Dependable() && !f.Replicas.Standing(record).Down()
}

func promisesOf(state *root.State) promise.Promises {
	promises := promise.Promises{MachineTypes: machineTypesOf(state)}
	for record := range state.Entitlements() {
		promises.Entitlements = append(promises.Entitlements, record.Spec)
	}
	return promises
}

func machineTypesOf(state *root.State) (types []structs.MachineType) {
	for machineType := range state.MachineTypes() {
		types = append(types, *machineType)
	}
	return types
}
