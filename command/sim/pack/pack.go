// Package pack answers "will this fit?" for files of machines and tasks. It owns the
// files' format. Every choice is the server's allocator's, and it knows of no cluster.
package pack

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// Policy is the allocator's.
type Policy = fleet.Policy

// ParsePolicy reads the name of a policy, or a cost expression.
func ParsePolicy(text string) (Policy, error) { return fleet.ParsePolicy(text) }

// Placement is where a task went. Machine is empty if it was skipped.
type Placement struct {
	Task    string
	Machine string
	GPUs    []int
}

// Pack places the tasks one at a time, each as a job of its own, and returns a placement for each.
func Pack(machines, tasks []Item, policy Policy) ([]Placement, Summary) {
	index := fleet.New()
	tally := newTally(index, machines)
	for _, machine := range machines {
		index.Set(fleet.Machine{ID: machine.Name, Name: machine.Name, Facts: machine.Facts()})
	}

	placements := make([]Placement, len(tasks))
	for i, task := range tasks {
		spec := &structs.TaskSpec{Resources: task.Resources}
		choices := index.Place(&fleet.Request{Spec: spec, Policy: policy, Tasks: []fleet.Task{{Seed: uint64(i)}}})

		placements[i].Task = task.Name
		if len(choices) == 0 {
			tally.skip(task)
			continue
		}
		placements[i].Machine, placements[i].GPUs = choices[0].Machine, choices[0].GPUs
		tally.place(task)
	}
	return placements, tally.summary(policy)
}

// Facts returns what the agent of such a machine would report.
func (i Item) Facts() *structs.Facts {
	facts := &structs.Facts{Capacity: i.Resources.Reserved(), Power: i.Power}
	for number := range i.Resources.GPU.Devices() {
		facts.GPUs = append(facts.GPUs, structs.GPUDevice{Number: number, Model: strings.Join(i.Resources.GPUModels, "")})
	}
	return facts
}

// Write writes the placements as CSV.
func Write(w io.Writer, placements []Placement) error {
	// The writer keeps its first error for Error.
	writer := csv.NewWriter(w)
	_ = writer.Write([]string{"task", "machine", "gpus"})

	for _, placement := range placements {
		numbers := make([]string, len(placement.GPUs))
		for i, number := range placement.GPUs {
			numbers[i] = strconv.Itoa(number)
		}
		_ = writer.Write([]string{placement.Task, placement.Machine, strings.Join(numbers, "|")})
	}

	writer.Flush()
	return writer.Error()
}
