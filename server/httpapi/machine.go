package httpapi

import (
	"context"
	"slices"

	"github.com/twine/twine/structs"
)

func (h *handler) machineRoutes() []route {
	return []route{
		read(paged(route{
			name: "listMachines", path: "/v1/machines", access: accessViewer, scoped: true,
			summary: "List machines",
			query: []parameter{
				{name: "entitlement", description: "Only the machines that this entitlement holds"},
				{name: "state", description: "Only the machines in this state"},
				pathParameter, searchParameter,
			},
		}), h.watchMachines, h.listMachines),
		read(route{
			name: "getMachineStatus", path: "/v1/machines/{name}", access: accessViewer, scoped: true,
			summary: "Describe a machine, with its facts and tasks",
		}, h.watchMachine, h.getMachineStatus),
	}
}

func (h *handler) watchMachines(ctx context.Context, _ *call) <-chan struct{} {
	return h.Machines.WatchMachines(ctx)
}

func (h *handler) watchMachine(ctx context.Context, c *call) <-chan struct{} {
	return h.Machines.WatchMachine(ctx, c.pathValue("name"))
}

func (h *handler) listMachines(c *call) (machines []structs.MachineSummary, err error) {
	filter := structs.MachineQuery{
		Entitlement: c.query.Get("entitlement"), State: structs.MachineState(c.query.Get("state")), Path: c.domainPath(),
	}
	if filter.State != "" && !slices.Contains(structs.MachineStates, filter.State) {
		return nil, refuse(structs.CodeInvalid, "state", `query parameter "state" must be one of %v, not %q`,
			structs.MachineStates, clip(string(filter.State)))
	}

	machines, c.next, err = h.Machines.ListMachines(filter, c.page)
	for i, machine := range machines {
		machines[i] = scopeMachine(c.identity.Scope, machine)
	}
	return machines, err
}

func (h *handler) getMachineStatus(c *call) (structs.MachineStatus, error) {
	name := c.pathValue("name")
	if err := structs.ValidateMemberName("machine", name); err != nil {
		return structs.MachineStatus{}, err
	}

	status, err := h.Machines.MachineStatus(name)
	if c.identity.Scope != nil && (err == nil || structs.CodeOf(err) == structs.CodeNotFound) {
		status, err = scopeMachineStatus(c.identity.Scope, name, status)
	}
	return status, err
}
