package view

import (
	"fmt"
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// lostGPUs warns of each device that a task holds and the machine no longer offers.
func lostGPUs(machine *shard.Machine) []string {
	if machine.Room.Used.GPU == 0 {
		return nil
	}

	var warnings []string
	for number := range structs.MaxGPUs {
		isIt := func(device structs.GPUDevice) bool { return device.Number == number }
		if machine.Room.FreeGPU(number) < structs.WholeGPU && !slices.ContainsFunc(machine.Facts.GPUs, isIt) {
			warnings = append(warnings, fmt.Sprintf("it no longer offers GPU %d, which a task holds", number))
		}
	}
	return warnings
}
