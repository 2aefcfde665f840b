package structs

import "fmt"

// RebalanceMode says what the rebalancer does for an entitlement.
type RebalanceMode string

// The modes. An entitlement that has none is off.
const (
	RebalanceOff RebalanceMode = "off"
	// RebalanceSuggest plans in the background, and announces what it would gain.
	RebalanceSuggest RebalanceMode = "suggest"
	RebalanceAct     RebalanceMode = "act"
)

// RebalanceGoal is what a move is for.
type RebalanceGoal string

// The goals, the weightiest first.
const (
	// GoalRoom makes room for tasks that wait.
	GoalRoom RebalanceGoal = "room"
	// GoalCPU, GoalPower and GoalNetwork cool a machine that is hot in that.
	GoalCPU     RebalanceGoal = "cpu"
	GoalPower   RebalanceGoal = "power"
	GoalNetwork RebalanceGoal = "network"
	GoalSpread  RebalanceGoal = "spread"
	// GoalInterference takes a task away from neighbours that it clashes with.
	GoalInterference RebalanceGoal = "interference"
	// GoalEmpty frees a machine, which then goes back to the pool.
	GoalEmpty RebalanceGoal = "empty"
)

// RebalancePlan is what the rebalancer would do for an entitlement and its children.
type RebalancePlan struct {
	Entitlement string        `json:"entitlement"`
	Mode        RebalanceMode `json:"mode"`
	// Moves are in the order in which they would be made. A long plan lists only the first of them.
	Moves []TaskMove `json:"moves"`
	// MoveCount counts all the plan's moves.
	MoveCount int `json:"move_count"`
	// Swaps are looked for only when no move gains anything.
	Swaps []MachineSwap `json:"swaps"`
	Gain  RebalanceGain `json:"gain"`
	// Cut says that the search ended at its bound, so that a later plan may find more.
	Cut bool `json:"cut,omitempty"`
}

// TaskMove is one task's change of machine, by their names.
type TaskMove struct {
	TaskID

	// From is the machine that it is on, and To the one that it would go to.
	From string        `json:"from"`
	To   string        `json:"to"`
	Goal RebalanceGoal `json:"goal"`
}

// MachineSwap is the exchange of one of an entitlement's machines for another, by their names.
type MachineSwap struct {
	// Gives is the machine that it would give up, and Gets the one that it would get.
	Gives string `json:"gives"`
	Gets  string `json:"gets"`
	// Partner is the entitlement that has the other machine. It is empty if that is free.
	Partner string `json:"partner,omitempty"`
	// Restarts counts the tasks on both machines.
	Restarts int           `json:"restarts"`
	Goal     RebalanceGoal `json:"goal"`
}

// RebalanceGain is what all of a plan brings the entitlement.
type RebalanceGain struct {
	// MachinesFreed is less those that it takes from the pool, and so may be below zero.
	MachinesFreed int `json:"machines_freed"`
	// TasksHoused wait now, and would have room.
	TasksHoused int `json:"tasks_housed"`
	// HotSpotsCooled counts the machines that would no longer be hot.
	HotSpotsCooled int `json:"hot_spots_cooled"`
	// JobsSpread would lose less with their fullest fault domain.
	JobsSpread int `json:"jobs_spread"`
	// TasksParted would leave neighbours that they clash with.
	TasksParted int `json:"tasks_parted"`
}

// String lists the gains.
func (g RebalanceGain) String() string {
	machines := fmt.Sprintf("machines freed %d", g.MachinesFreed)
	if g.MachinesFreed < 0 {
		machines = fmt.Sprintf("machines taken %d", -g.MachinesFreed)
	}
	text := fmt.Sprintf("%s, waiting tasks housed %d, hot spots cooled %d, jobs better spread %d",
		machines, g.TasksHoused, g.HotSpotsCooled, g.JobsSpread)
	if g.TasksParted > 0 {
		text += fmt.Sprintf(", tasks parted from bad neighbours %d", g.TasksParted)
	}
	return text
}
