package apitest

import (
	"context"

	"github.com/twine/twine/structs"
)

// The backend has no power domains. It takes writes to them, so that a test can see what reaches it.

// ApplyPower implements httpapi.Power.
func (b *Backend) ApplyPower(_ context.Context, key string, _ structs.ApplyPowerRequest) (structs.ApplyPowerResponse, error) {
	return structs.ApplyPowerResponse{}, b.accept(key)
}

// PowerStatus implements httpapi.Power.
func (*Backend) PowerStatus(context.Context, bool) []structs.PowerStatus { return nil }

// MachinePower implements httpapi.Power.
func (*Backend) MachinePower(context.Context, string) (structs.MachinePower, error) {
	return structs.MachinePower{Model: structs.PowerModelOf(&structs.Facts{}, nil), Source: structs.PowerEstimated}, nil
}

// WatchPower implements httpapi.Power.
func (b *Backend) WatchPower(ctx context.Context) <-chan struct{} { return b.WatchMachines(ctx) }

// PostPowerReadings implements httpapi.Power.
func (*Backend) PostPowerReadings(context.Context, []structs.PowerReading) error { return nil }

// RebalancePlan implements httpapi.Power.
func (*Backend) RebalancePlan(_ context.Context, name string) (structs.RebalancePlan, error) {
	return structs.RebalancePlan{
		Entitlement: name, Mode: structs.RebalanceOff, Moves: []structs.TaskMove{}, Swaps: []structs.MachineSwap{},
	}, nil
}
