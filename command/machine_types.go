package command

import (
	"context"
	"maps"
	"slices"

	"github.com/urfave/cli/v3"

	"github.com/twine/twine/api"
	"github.com/twine/twine/structs"
)

// countedType is a machine type with how many machines report it.
type countedType struct {
	structs.MachineType

	Machines int `json:"machines"`
}

func listMachineTypes(ctx context.Context, _ *cli.Command, client *api.Client, out *console) error {
	described, _, err := client.MachineTypes(ctx, api.ReadOptions{})
	if err != nil {
		return err
	}
	machines, err := client.AllMachines(ctx, structs.MachineQuery{})
	if err != nil {
		return err
	}

	return printList(out, countTypes(described, machines), newTable("NAME", "RRU", "MACHINES"), func(t countedType) []any {
		return []any{t.Name, t.RRU, t.Machines}
	})
}

// countTypes returns the types that are described or reported, in the order of their names.
func countTypes(described []structs.MachineType, machines []structs.MachineSummary) []countedType {
	counts, known := map[string]int{}, map[string]structs.MachineType{}
	for _, machine := range machines {
		if machine.Type != "" {
			counts[machine.Type]++
			known[machine.Type] = structs.MachineType{Name: machine.Type, RRU: structs.WholeRRU}
		}
	}
	for _, machineType := range described {
		known[machineType.Name] = machineType
	}

	types := []countedType{}
	for _, name := range slices.Sorted(maps.Keys(known)) {
		types = append(types, countedType{known[name], counts[name]})
	}
	return types
}
