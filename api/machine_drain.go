package api

import (
	"context"
	"net/http"

	"github.com/twine/twine/structs"
)

const machineVerbs = "/v1/machines/"

// CordonMachines keeps new tasks off machines. Those that they have stay.
func (c *Client) CordonMachines(
	ctx context.Context, request structs.CordonMachinesRequest, options WriteOptions,
) (structs.MachineChange, error) {
	return write[structs.MachineChange](ctx, c, http.MethodPost, machineVerbs+"cordon", request, options)
}

// DrainMachines cordons machines, and begins to move their tasks away. A machine's status says Drained once their processes have exited.
func (c *Client) DrainMachines(
	ctx context.Context, request structs.DrainMachinesRequest, options WriteOptions,
) (structs.MachineChange, error) {
	return write[structs.MachineChange](ctx, c, http.MethodPost, machineVerbs+"drain", request, options)
}

// UndrainMachines ends the cordon or drain of machines.
func (c *Client) UndrainMachines(
	ctx context.Context, request structs.UndrainMachinesRequest, options WriteOptions,
) (structs.MachineChange, error) {
	return write[structs.MachineChange](ctx, c, http.MethodPost, machineVerbs+"undrain", request, options)
}

// RemoveMachines removes machines that are down or drained, all or none. One that has an owner is listed until that has released it.
func (c *Client) RemoveMachines(
	ctx context.Context, request structs.RemoveMachinesRequest, options WriteOptions,
) (structs.MachineChange, error) {
	return write[structs.MachineChange](ctx, c, http.MethodPost, machineVerbs+"remove", request, options)
}
