package frontend

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/power"
	"github.com/twine/twine/server/rebalance"
	"github.com/twine/twine/structs"
)

const (
	// maxPowerFaults bounds those that one answer spells out, and maxListedMoves the moves.
	maxPowerFaults = 10
	maxListedMoves = 1000
)

// ApplyPower sets and removes limits.
func (f *Frontend) ApplyPower(ctx context.Context, key string, request structs.ApplyPowerRequest) (structs.ApplyPowerResponse, error) {
	if err := f.Replicas.Root.Sync(ctx); err != nil {
		return structs.ApplyPowerResponse{}, err
	}

	pool := f.Replicas.Root.Store.State()
	faults, warnings := power.Check(pool, f.Replicas.StateOf, &request)
	if faults = firstFew(faults); len(faults) > 0 && !request.Force {
		return structs.ApplyPowerResponse{}, unconfirmed("force", strings.Join(faults, "; "))
	}

	command := &root.ApplyPower{Domains: request.Domains, Remove: request.Remove}
	response, err := command.Foresee(pool)
	if !request.DryRun {
		err = fsm.Commit(ctx, f.Replicas.Root, fsm.Origin{Key: key + "/0"}, command, &response)
	}
	response.Warnings = slices.Concat(faults, firstFew(warnings))
	return response, err
}

func firstFew(texts []string) []string {
	if more := len(texts) - maxPowerFaults; more > 0 {
		return append(texts[:maxPowerFaults], fmt.Sprintf("and %d more", more))
	}
	return texts
}

// PowerStatus returns the tree of power domains.
func (f *Frontend) PowerStatus(ctx context.Context, all bool) []structs.PowerStatus {
	return f.Power.Status(ctx, all)
}

// WatchPower signals once a second, since readings are not logged.
func (*Frontend) WatchPower(ctx context.Context) <-chan struct{} { return poll(ctx, time.Second) }

// MachinePower returns what the named machine draws.
func (f *Frontend) MachinePower(ctx context.Context, name string) (structs.MachinePower, error) {
	record := f.Replicas.Root.Store.State().Machines.Named(name)
	if record == nil {
		return structs.MachinePower{}, broker.NoMachine(name)
	}
	return f.Power.Machine(ctx, record), nil
}

// PostPowerReadings takes those of meters.
func (f *Frontend) PostPowerReadings(ctx context.Context, readings []structs.PowerReading) error {
	return f.Power.Meter(ctx, readings)
}

// RebalancePlan makes a plan, whatever the entitlement's mode, and changes nothing.
func (f *Frontend) RebalancePlan(ctx context.Context, name string) (structs.RebalancePlan, error) {
	pool, owner := f.Replicas.Root.Store.State(), f.Replicas.StateOf(name).Entitlement(name)
	switch {
	case owner == nil || pool.Entitlement(name) == nil:
		return structs.RebalancePlan{}, root.NoEntitlement(name)
	case owner.IsChild():
		return structs.RebalancePlan{}, structs.Errorf(structs.CodeConflict,
			"entitlement %s holds no machines, and is rebalanced with its parent, %s", name, owner.Owner.Name)
	}

	made := rebalance.Make(rebalance.SceneOf(ctx, pool, owner, f.Replicas.StateOf, f.Power))
	plan := structs.RebalancePlan{
		Entitlement: name, Mode: cmp.Or(owner.Spec.Rebalance, structs.RebalanceOff),
		MoveCount: len(made.Moves), Gain: made.Gain, Cut: made.Cut,
	}
	nameOf := f.machineName
	for _, move := range made.Moves[:min(len(made.Moves), maxListedMoves)] {
		plan.Moves = append(plan.Moves, structs.TaskMove{TaskID: move.Task, From: nameOf(move.From), To: nameOf(move.To), Goal: move.Goal})
	}
	for _, swap := range made.Swaps {
		plan.Swaps = append(plan.Swaps, structs.MachineSwap{
			Gives: nameOf(swap.Gives.Machine), Gets: nameOf(swap.Gets.Machine), Partner: swap.Partner, Restarts: swap.Restarts, Goal: swap.Goal,
		})
	}
	return plan, nil
}

var (
	limitGauge    = prometheus.NewDesc("twine_power_limit_watts", "A power domain's limit.", []string{"domain"}, nil)
	reservedGauge = prometheus.NewDesc("twine_power_reserved_watts", "What is reserved in a power domain.", []string{"domain"}, nil)
	drawnGauge    = prometheus.NewDesc("twine_power_drawn_watts", "What a power domain draws.", []string{"domain", "source"}, nil)
	cappedGauge   = prometheus.NewDesc("twine_power_capped_machines", "Machines on which a cap holds tasks back.", []string{"domain"}, nil)
)

func (f *Frontend) collectPower(out samples) {
	if f.Replicas.Root.Store.State().Machines.Grid.Limits.Len() == 0 {
		return
	}
	for _, row := range f.PowerStatus(context.Background(), false) {
		if row.Limit == 0 {
			continue
		}
		out.gauge(limitGauge, float64(row.Limit)/float64(structs.Watt), row.Path)
		out.gauge(reservedGauge, float64(row.Reserved)/float64(structs.Watt), row.Path)
		drawn := float64(row.Drawn) / float64(structs.Watt)
		out.gauge(drawnGauge, drawn, row.Path, string(row.Source))
		out.gauge(cappedGauge, float64(row.Capped), row.Path)
	}
}
