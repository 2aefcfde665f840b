package apitest

import (
	"context"
	"slices"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// Servers implements httpapi.Cluster.
func (b *Backend) Servers() []structs.Server {
	return Look(b, func(s *State) []structs.Server { return slices.Clone(s.Servers) })
}

// WatchCluster implements httpapi.Cluster.
func (b *Backend) WatchCluster(ctx context.Context) <-chan struct{} { return b.watch(ctx) }

// RemoveServer implements httpapi.Cluster.
func (b *Backend) RemoveServer(_ context.Context, key, name string) error {
	return b.write(key, func(s *State) error {
		at := slices.IndexFunc(s.Servers, func(server structs.Server) bool { return server.Name == name })
		if at < 0 {
			return structs.Errorf(structs.CodeNotFound, "there is no server %s", name)
		}

		s.Servers = slices.Delete(s.Servers, at, at+1)
		return nil
	})
}

// Resume implements httpapi.Cluster.
func (b *Backend) Resume(
	_ context.Context, key string, _ structs.ResumeClusterRequest,
) (response structs.ResumeClusterResponse, err error) {
	err = b.write(key, func(s *State) error {
		for _, machine := range s.Machines {
			if machine.State == structs.MachineDown {
				response.Machines = append(response.Machines, machine.Name)
			}
		}
		return nil
	})
	return response, err
}

// ListMachines implements httpapi.Machines.
func (b *Backend) ListMachines(filter structs.MachineQuery, page paging.Page) ([]structs.MachineSummary, string, error) {
	all := Look(b, func(s *State) (all []structs.MachineSummary) {
		for _, machine := range s.Machines {
			if filter.Entitlement == "" || machine.Entitlement == filter.Entitlement {
				all = append(all, machine.MachineSummary)
			}
		}
		return all
	})

	machines, next := pageOf(all, page, func(machine structs.MachineSummary) string { return machine.Name })
	return machines, next, nil
}

// MachineStatus implements httpapi.Machines.
func (b *Backend) MachineStatus(name string) (structs.MachineStatus, error) {
	for _, machine := range Look(b, func(s *State) []structs.MachineStatus { return slices.Clone(s.Machines) }) {
		if machine.Name == name {
			return machine, nil
		}
	}
	return structs.MachineStatus{}, structs.Errorf(structs.CodeNotFound, "there is no machine %s", name)
}

// WatchMachines implements httpapi.Machines.
func (b *Backend) WatchMachines(ctx context.Context) <-chan struct{} { return b.watch(ctx) }

// WatchMachine implements httpapi.Machines.
func (b *Backend) WatchMachine(ctx context.Context, _ string) <-chan struct{} { return b.watch(ctx) }
