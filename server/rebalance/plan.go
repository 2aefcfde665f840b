// Package rebalance finds tasks that would be better on other machines, and machines that would be better with other owners.
// Its core, Make, is a local search on a snapshot of one family: it reads no clock and commits nothing. How a task stops and
// starts is the scheduler's business.
//
// Only a few moves of a plan are made before the next plan, which remembers nothing. That comes to rest because each goal
// has a measure that its moves improve, and that no move for a lesser goal may worsen.
package rebalance

import (
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// Load is how busy a machine is, in thousandths.
type Load struct {
	CPU, Network int
	// Power is how near its tightest power domain is to its limit, or 0 if it has none.
	Power int
}

// Scene is what a plan for an owner and its children is made on.
type Scene struct {
	// Root is nil where there is no pool.
	Root  *root.State
	Owner *shard.Entitlement
	// Loads are by machine id. A machine that has none is taken to be cool.
	Loads map[string]Load
	// Partner returns the scene of another owner, if that is known. With none, machines are swapped only for free ones.
	Partner func(owner string) (Scene, bool)
}

// Move is one placement's change of machine.
type Move struct {
	Task      structs.TaskID
	Placement uint64
	// From and To are ids. To may be a free machine.
	From, To string
	Goal     structs.RebalanceGoal
	// Ready says that it needs no other move to have been made, whether earlier in the plan or under way.
	Ready bool
}

// Swap is the exchange of one of the owner's machines for another. Each side's tasks follow to the machine that it gets.
type Swap struct {
	Gives, Gets root.Ticket
	// Partner owns the other machine, and is empty if that is free.
	Partner string
	// Restarts counts the tasks of both.
	Restarts int
	Goal     structs.RebalanceGoal
}

// Plan has moves in the order in which they can be made, and each task at most once. It has swaps only if it has no moves.
type Plan struct {
	Moves []Move
	Swaps []Swap
	Gain  structs.RebalanceGain
	// Cut says that the search ended at its bound.
	Cut bool
}

// What each gain is worth, in restarts of a task. A group of moves is made only if it has fewer than that.
const (
	worthOfMachine = 50
	worthOfHousing = 20
	// worthOfCooling is for each machine of a hot spot.
	worthOfCooling = 10
	// worthOfSpread is for a move out of a domain that holds very many of a job's tasks into one that holds none.
	worthOfSpread = 10
)

// The search is bounded in steps. One is a glance at a machine's free cpu and memory, and other work counts by the time that it takes.
const (
	stepsToCheck = 20
	stepsToPrice = 40
	stepsToMove  = 200

	// Each goal has steps of its own, so that one which cannot be met does not starve the rest.
	stepsForRoom   = 15_000_000
	stepsForHeat   = 10_000_000
	stepsForSpread = 15_000_000
	stepsForClash  = 15_000_000
	stepsForEmpty  = 60_000_000
	stepsForSwaps  = 15_000_000
)

// Make returns the plan for a scene. Equal scenes give equal plans.
func Make(scene Scene) Plan {
	p := newPlanner(scene)
	p.pursue(p.makeRoom, stepsForRoom)
	p.pursue(p.cool, stepsForHeat)
	p.pursue(p.restoreSpread, stepsForSpread)
	p.pursue(p.partNeighbours, stepsForClash)
	p.pursue(p.emptyMachines, stepsForEmpty)
	p.pursue(p.swapMachines, stepsForSwaps)
	return p.plan()
}

func (p *planner) plan() Plan {
	p.gain.MachinesFreed = p.machinesFreed()
	return Plan{Moves: p.moves(), Swaps: p.swaps, Gain: p.gain, Cut: p.cut}
}

func (p *planner) pursue(goal func(), steps int) {
	p.steps = steps
	goal()
	p.cut = p.cut || p.spent()
}

func (p *planner) spent() bool { return p.steps <= 0 }

func (p *planner) machinesFreed() (freed int) {
	counted := map[*machine]bool{}
	for i := range p.journal {
		s := &p.journal[i]
		if !s.planned() {
			continue
		}
		if s.from.idle() && !counted[s.from] {
			counted[s.from] = true
			freed++
		}
		if s.took {
			freed--
		}
	}
	return freed
}
