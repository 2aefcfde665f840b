package view

import (
	"fmt"

	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

// addFleetTasks counts a machine's fleet tasks with its owner's.
func addFleetTasks(summary *structs.MachineSummary, machine replica.Standing) {
	fleet := machine.Fleet
	if fleet == nil {
		return
	}
	summary.Reserved, summary.TaskCount = summary.Reserved.Add(fleet.Room.Used), summary.TaskCount+len(fleet.Tasks)
	summary.Warnings = append(summary.Warnings, unkillable(machine.Everyone, fleet)...)

	if machine.Held != nil && machine.Held.Room.Contested() != 0 {
		summary.Warnings = append(summary.Warnings,
			fmt.Sprintf("a fleet job needs port %d, which a task of %s has", machine.Held.Room.Contested(), machine.Record.Owner))
	}
}
