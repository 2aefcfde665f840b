package apitest

import (
	"context"
	"time"

	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/structs"
)

// FleetMap implements httpapi.Machines. It has a cell for each machine.
func (b *Backend) FleetMap(query structs.FleetQuery, _ structs.Scope) (structs.FleetMap, error) {
	total := structs.FleetCell{Path: query.Path, States: map[structs.MachineState]int{}}
	fleet := structs.FleetMap{Total: total, Level: structs.LevelMachine, Cells: []structs.FleetCell{}}
	for _, machine := range Look(b, func(s *State) []structs.MachineStatus { return s.Machines }) {
		fleet.Total.Machines++
		fleet.Cells = append(fleet.Cells, structs.FleetCell{
			Path: machine.Topology + "/" + machine.Name, Machines: 1, States: map[structs.MachineState]int{machine.State: 1},
		})
	}
	return fleet, nil
}

// ListOperations implements httpapi.Control. One stop always waits.
func (*Backend) ListOperations(string, paging.Page) ([]structs.WaitingOperation, string, error) {
	return []structs.WaitingOperation{{
		TaskID:    structs.TaskID{Entitlement: structs.DefaultEntitlement, Job: "web"},
		Operation: structs.Operation{ID: "op-1", Cause: structs.CauseUpdate},
	}}, "", nil
}

// EntitlementHistory implements httpapi.Trends.
func (*Backend) EntitlementHistory(string) (structs.EntitlementHistory, error) {
	return structs.EntitlementHistory{Samples: []structs.HoldingSample{{Time: time.Now(), Held: 1}}}, nil
}

// MakeLink implements httpapi.Links. The code is the caller's secret.
func (*Backend) MakeLink(_ structs.Identity, credential string) (structs.PageLink, error) {
	return structs.PageLink{Code: credential, ExpiresAt: time.Now().Add(time.Minute)}, nil
}

// UseLink implements httpapi.Links.
func (*Backend) UseLink(_ context.Context, code string) (structs.PageToken, error) {
	return structs.PageToken{Secret: code, ExpiresAt: time.Now().Add(time.Hour)}, nil
}
