// Package slack replays recorded use on simulated machines, under the cores of reclamation: the estimator, the
// allocator with its fit check, and the agent's guard. It stands in for the kernel, and knows nothing of logs or streams.
package slack

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twine/twine/command/bench/replay"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// The terms of every replay.
const (
	// RequestFactor times a series' peak is what its task asks for.
	RequestFactor = 1.5
	// Step is the time between two samples, looks and plans. A row's use comes all at once, and holds until the next row.
	Step = 30 * time.Second
	Row  = 5 * time.Minute
	// BatchWork is how long an opportunistic task runs if nothing holds it back, and Backlog how many always wait.
	BatchWork = time.Hour
	Backlog   = 256
)

// Unit is what 100% of a series stands for.
var Unit = structs.Slack{CPU: 4 * structs.Core, Memory: 16 * structs.GiB}

// Scenario is one replay.
type Scenario struct {
	// CPU and Memory have a series for each guaranteed task. The opportunistic ones draw from the same.
	CPU, Memory []replay.Series
	// MachineUnits is the size of a machine.
	MachineUnits int
	// Terms have their defaults.
	Terms *structs.Reclaim
	Seed  uint64
	// Blind leaves out the guard, to show what it is for.
	Blind bool
}

type world struct {
	Scenario
	Outcome

	random   *rand.Rand
	index    *fleet.Index
	machines []*machine
	byID     map[string]*machine
	waiting  []*task
	placings uint64
}

// Run replays the series from their first row to their last.
func (s Scenario) Run() (*Outcome, error) {
	w := &world{Scenario: s, random: rand.New(rand.NewPCG(s.Seed, 0)), index: fleet.New(), byID: map[string]*machine{}}
	if err := w.placeOwners(); err != nil {
		return nil, err
	}

	for passed := time.Duration(0); passed < time.Duration(len(s.CPU[0]))*Row; passed += Step {
		now := time.Unix(0, 0).Add(passed)
		for _, m := range w.machines {
			w.waiting = append(m.run(now, int(passed/Row), passed%Row == 0, &w.Outcome), w.waiting...)
			m.revise(now, s.Terms, &w.Outcome)
			w.index.Set(m.described())
		}
		w.placeGuests()
	}

	w.Machines = len(w.machines)
	return &w.Outcome, nil
}

// placeOwners takes a machine only for a task that fits on no other, in an order that parts the series of one job.
func (w *world) placeOwners() error {
	capacity := structs.Resources{CPU: Unit.CPU * structs.CPU(w.MachineUnits), Memory: Unit.Memory * structs.Bytes(w.MachineUnits)}
	for _, series := range w.random.Perm(len(w.CPU)) {
		owner := w.newTask(series, false)
		if w.place(owner) {
			continue
		}

		m := newMachine(fmt.Sprint("m", len(w.machines)), capacity, w.Blind)
		w.machines, w.byID[m.id] = append(w.machines, m), m
		if w.index.Set(m.described()); !w.place(owner) {
			return fmt.Errorf("a task that asks for %s fits on no machine of %d units", owner.spec.Resources.Slack(), w.MachineUnits)
		}
	}
	return nil
}

func (w *world) placeGuests() {
	for len(w.waiting) < Backlog {
		w.waiting = append(w.waiting, w.newTask(w.random.IntN(len(w.CPU)), true))
	}
	w.waiting = slices.DeleteFunc(w.waiting, w.place)
}

func (w *world) place(t *task) bool {
	choices := w.index.Place(&fleet.Request{Spec: &t.spec, Tasks: []fleet.Task{{Seed: w.placings}}})
	if len(choices) == 0 {
		return false
	}

	w.placings++
	t.key.Run.Placement = w.placings
	w.byID[choices[0].Machine].add(t)
	if t.spec.Opportunistic {
		w.Started++
	}
	return true
}

func (w *world) newTask(series int, opportunistic bool) *task {
	t := &task{cpu: w.CPU[series], memory: w.Memory[series], spec: structs.TaskSpec{Opportunistic: opportunistic}}
	request := amountOf(RequestFactor*slices.Max(t.cpu), RequestFactor*slices.Max(t.memory))
	t.spec.Resources.CPU, t.spec.Resources.Memory = request.CPU, request.Memory
	return t
}

func amountOf(cpu, memory float64) structs.Slack {
	return structs.Slack{CPU: structs.CPU(cpu * float64(Unit.CPU)), Memory: structs.Bytes(memory * float64(Unit.Memory))}
}
