// Package shapes says what a workload would take of each shape of machine, under one limit on a rack's
// power. Every placement is the server's allocator's. It knows of no cluster, and of no file format.
package shapes

import (
	"fmt"
	"strconv"

	"github.com/twine/twine/command/sim/pack"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// Comparison is the outcome for all shapes, in their order.
type Comparison struct {
	Policy    string        `json:"policy"`
	RackPower structs.Watts `json:"rack_power"`
	Tasks     int           `json:"tasks"`
	Shapes    []Result      `json:"shapes"`
}

// Compare packs the tasks onto machines of each shape.
func Compare(shapes, tasks []pack.Item, rackPower structs.Watts, policy pack.Policy) (Comparison, error) {
	for _, shape := range shapes {
		if shape.Power.Peak > rackPower {
			return Comparison{}, fmt.Errorf("a rack of %s holds no machine of the shape %q, whose peak is %s; raise the limit, or remove the shape",
				rackPower, shape.Name, shape.Power.Peak)
		}
	}

	comparison := Comparison{Policy: policy.String(), RackPower: rackPower, Tasks: len(tasks)}
	for _, shape := range shapes {
		packed, err := fill(shape, tasks, policy)
		if err != nil {
			return Comparison{}, err
		}
		comparison.Shapes = append(comparison.Shapes, packed.result(shape, rackPower))
	}
	return comparison, nil
}

// packing is a workload on machines of one shape.
type packing struct {
	facts *structs.Facts
	rooms []*fit.Room
	unfit Unfit
}

// fill places the tasks in order, and adds a machine whenever one fits on none so far.
func fill(shape pack.Item, tasks []pack.Item, policy pack.Policy) (*packing, error) {
	p, index := &packing{facts: shape.Facts()}, fleet.New()
	var empty fit.Room
	empty.Offer(p.facts)

	for i, task := range tasks {
		spec := &structs.TaskSpec{Resources: task.Resources}
		if empty.Check(spec, nil, nil) != fit.Fits {
			if p.unfit.Tasks++; p.unfit.Tasks == 1 {
				p.unfit.First = task.Name
			}
			continue
		}

		request := &fleet.Request{Spec: spec, Policy: policy, Tasks: []fleet.Task{{Seed: uint64(i)}}}
		for len(index.Place(request)) == 0 {
			if index.Len() == pack.MaxMachines {
				return nil, fmt.Errorf("the tasks need more than %d machines of the shape %q; give a sample of them", pack.MaxMachines, shape.Name)
			}
			id := strconv.Itoa(index.Len())
			index.Set(fleet.Machine{ID: id, Name: id, Facts: p.facts})
		}
	}

	for number := range index.Len() {
		p.rooms = append(p.rooms, index.Room(strconv.Itoa(number)))
	}
	return p, nil
}
