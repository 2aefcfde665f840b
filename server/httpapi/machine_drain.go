package httpapi

import (
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

// Drains takes machines out of service, and puts them back. Its requests are valid.
type Drains interface {
	CordonMachines(ctx context.Context, key string, request structs.CordonMachinesRequest) (structs.MachineChange, error)
	DrainMachines(ctx context.Context, key string, request structs.DrainMachinesRequest) (structs.MachineChange, error)
	UndrainMachines(ctx context.Context, key string, request structs.UndrainMachinesRequest) (structs.MachineChange, error)
	RemoveMachines(ctx context.Context, key string, request structs.RemoveMachinesRequest) (structs.MachineChange, error)
}

func (h *handler) drainRoutes() []route {
	return []route{
		machineWrite(h, "cordon", "Keep new tasks off machines", Drains.CordonMachines),
		machineWrite(h, "drain", "Cordon machines, and begin to move their tasks away", Drains.DrainMachines),
		machineWrite(h, "undrain", "End the cordon or drain of machines", Drains.UndrainMachines),
		machineWrite(h, "remove", "Remove machines that are down or drained", Drains.RemoveMachines),
	}
}

// machineWrite returns the route of a verb. A machine may have the verb as its name, since its own path takes no POST.
func machineWrite[Request interface{ Validate() error }](
	h *handler, verb, summary string, do func(Drains, context.Context, string, Request) (structs.MachineChange, error),
) route {
	row := route{
		name: verb + "Machines", method: http.MethodPost, path: "/v1/machines/" + verb, access: accessAdmin, summary: summary,
	}
	return write(row, func(ctx context.Context, _ *call, key string, request Request) (structs.MachineChange, error) {
		if err := request.Validate(); err != nil {
			return structs.MachineChange{}, err
		}
		return do(h.Drains, ctx, key, request)
	})
}
