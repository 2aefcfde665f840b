package rebalance

import (
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

const (
	// One task in machinesPerMove may be on its way, and never more than maxMoving.
	machinesPerMove = 50
	maxMoving       = 50
	// wishLasts is how long a move may wait at the gate.
	wishLasts = structs.Duration(5 * time.Minute)
)

// Slots returns how many more of a family's tasks may be on their way.
func Slots(owner *shard.Entitlement, now time.Time) int {
	slots := min(maxMoving, 1+owner.MachineCount()/machinesPerMove)
	for member := range owner.Family() {
		for job := range member.Jobs() {
			for _, task := range job.Tasks() {
				arriving := task.Last != nil && task.Last.Relocation.Stands(now) && !job.Available(task, now)
				if arriving || task.Placement.Relocation.Stands(now) {
					slots--
				}
			}
		}
	}
	return slots
}

// Next returns up to so many of the moves that can be made now.
func (p *Plan) Next(most int) (moves []Move) {
	for _, move := range p.Moves {
		if move.Ready && len(moves) < most {
			moves = append(moves, move)
		}
	}
	return moves
}

// Wishes returns the command that begins moves.
func Wishes(moves []Move) *shard.Relocate {
	command := &shard.Relocate{Lasts: wishLasts}
	for _, move := range moves {
		wish := shard.Relocation{Cause: structs.CauseRebalance, To: move.To}
		command.Tasks = append(command.Tasks, shard.Relocating{Task: move.Task, Placement: move.Placement, Relocation: wish})
	}
	return command
}

// Command returns the one that begins the swap.
func (s Swap) Command(owner string) *root.SwapMachines {
	return &root.SwapMachines{Entitlement: owner, Gives: s.Gives, Gets: s.Gets}
}
