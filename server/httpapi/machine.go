package httpapi

import (
	"context"

	"github.com/twine/twine/structs"
)

func (h *handler) machineRoutes() []route {
	return []route{
		read(paged(route{
			name: "listMachines", path: "/v1/machines", access: accessViewer, scoped: true,
			summary: "List machines",
			query:   []parameter{{name: "entitlement", description: "Only the machines that this entitlement holds"}},
		}), h.watchMachines, h.listMachines),
		read(route{
			name: "getMachine", path: "/v1/machines/{name}", access: accessViewer, scoped: true,
			summary: "Describe a machine, with its facts and tasks",
		}, h.watchMachine, h.getMachine),
	}
}

func (h *handler) watchMachines(ctx context.Context, _ *call) <-chan struct{} {
	return h.Machines.WatchMachines(ctx)
}

func (h *handler) watchMachine(ctx context.Context, c *call) <-chan struct{} {
	return h.Machines.WatchMachine(ctx, c.pathValue("name"))
}

func (h *handler) listMachines(c *call) (machines []structs.MachineSummary, err error) {
	if err := c.reach(c.query.Get("entitlement")); err != nil {
		return nil, err
	}

	machines, c.next, err = h.Machines.ListMachines(c.query.Get("entitlement"), c.page)
	for i, machine := range machines {
		machines[i] = scopeMachine(c.identity.Scope, machine)
	}
	return orEmpty(machines), err
}

func (h *handler) getMachine(c *call) (structs.MachineStatus, error) {
	name := c.pathValue("name")
	if err := structs.ValidateMemberName("machine", name); err != nil {
		return structs.MachineStatus{}, err
	}

	status, err := h.Machines.MachineStatus(name)
	if c.identity.Scope != nil && (err == nil || structs.CodeOf(err) == structs.CodeNotFound) {
		status, err = scopeMachineStatus(c.identity.Scope, name, status)
	}
	status.Tasks = orEmpty(status.Tasks)
	return status, err
}
