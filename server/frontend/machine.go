package frontend

import (
	"context"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

// ListMachines returns a page of the machines that pass the filter, in the order of their names.
func (f *Frontend) ListMachines(filter structs.MachineQuery, page paging.Page) (machines []structs.MachineSummary, next string, _ error) {
	owner := filter.Entitlement
	if owner != "" {
		if _, err := f.Replicas.ShardOf(owner); err != nil {
			return nil, "", err
		}
	}

	machines = []structs.MachineSummary{}
	for _, record := range f.Replicas.Root.Store.State().Machines.NamedAfter(page.After) {
		if (owner != "" && record.Owner != owner) || !page.Scope.Covers(record.Owner) || !page.Finds(record.Name) {
			continue
		}
		if filter.Path != "" && !record.Facts.Topology.In(filter.Path) {
			continue
		}

		standing := f.Replicas.Standing(record)
		if filter.State != "" && view.MachineState(standing) != filter.State {
			continue
		}
		if len(machines) == page.Limit {
			return machines, machines[len(machines)-1].Name, nil
		}
		machines = append(machines, view.MachineSummary(standing))
	}
	return machines, "", nil
}

// MachineStatus returns a machine with its facts and tasks.
func (f *Frontend) MachineStatus(name string) (structs.MachineStatus, error) {
	record := f.Replicas.Root.Store.State().Machines.Named(name)
	if record == nil {
		return structs.MachineStatus{}, broker.NoMachine(name)
	}

	standing := f.Replicas.Standing(record)
	status := view.MachineStatus(standing)
	view.ExplainDrain(f.Replicas.Root.Store.State(), standing, &status)
	return status, nil
}

// WatchMachines signals when any machine may have changed.
func (f *Frontend) WatchMachines(ctx context.Context) <-chan struct{} {
	return f.watch(ctx, []fsm.Change{{Topic: broker.TopicMachine}}, fsm.Change{Topic: shard.TopicMachine})
}

// WatchMachine signals when the named machine may have changed.
func (f *Frontend) WatchMachine(ctx context.Context, name string) <-chan struct{} {
	record := f.Replicas.Root.Store.State().Machines.Named(name)
	if record == nil || record.Owner == "" {
		return f.WatchMachines(ctx)
	}
	if record.Unavailable.Drain() { // What blocks it lies with its jobs' other tasks, and with other machines.
		return f.watch(ctx, []fsm.Change{{Topic: broker.TopicMachine}}, fsm.Change{Topic: shard.TopicMachine}, fsm.Change{Topic: shard.TopicJob})
	}
	return f.watch(ctx, []fsm.Change{{Topic: broker.TopicMachine, Name: record.ID}},
		fsm.Change{Topic: shard.TopicMachine, Entitlement: record.Owner, Name: record.ID},
		fsm.Change{Topic: shard.TopicMachine, Entitlement: shard.Everyone, Name: record.ID})
}
