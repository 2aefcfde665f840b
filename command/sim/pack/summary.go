package pack

import (
	"math"
	"slices"
	"strings"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// Summary is the outcome of a packing.
type Summary struct {
	Policy   string `json:"policy"`
	Machines int    `json:"machines"`
	Tasks    int    `json:"tasks"`
	Placed   int    `json:"placed"`
	Skipped  int    `json:"skipped"`
	// Reasons are why tasks were skipped, in the order in which each first was.
	Reasons []Reason `json:"reasons"`

	CPU    Use `json:"cpu"`
	Memory Use `json:"memory"`
	GPU    Use `json:"gpu"`
}

// Reason counts the tasks that were skipped for one cause.
type Reason struct {
	// Test is the last of the fit check's tests that any machine came to.
	Test    string `json:"test"`
	Message string `json:"message"`
	Tasks   int    `json:"tasks"`
	First   string `json:"first"`
}

// Use is how much of a resource is allocated, in cores, bytes or devices. The sums
// are floats, since those of the largest inputs would overflow an integer.
type Use struct {
	Allocated float64 `json:"allocated"`
	Capacity  float64 `json:"capacity"`
	Percent   float64 `json:"percent"`
}

// tests are in the order of the fit check, but for the limit on tasks, which hides the rest.
var tests = []Reason{
	{Test: string(fit.NoGPU), Message: "no machine has a GPU"},
	{Test: string(fit.NoGPUModel), Message: "no machine has a GPU of the model"},
	{Test: string(fit.TooFewGPUs), Message: "no machine has so many GPUs that would do"},
	{Test: "cpu", Message: "no machine that would do has enough cpu free"},
	{Test: "memory", Message: "no machine with enough cpu free has enough memory free"},
	{Test: string(fit.GPUsTaken), Message: "no machine with enough cpu and memory free has enough gpu free"},
	{Test: string(fit.TooManyTasks), Message: "machines that might do have reached their limit of tasks"},
}

// shape is what tasks that fit on the same machines have in common.
type shape struct {
	resources structs.Resources
	models    string
}

// tally makes a Summary. Its uses are in the resources' own units until the end, which keeps them exact.
type tally struct {
	Summary

	index    *fleet.Index
	machines []Item
	// reasonOf is a place in Reasons. Nothing is ever freed, so a shape that was skipped stays so.
	reasonOf map[shape]int
}

func newTally(index *fleet.Index, machines []Item) *tally {
	t := &tally{index: index, machines: machines, reasonOf: map[shape]int{}}
	t.Reasons = []Reason{}

	for _, machine := range machines {
		t.CPU.Capacity += float64(machine.Resources.CPU)
		t.Memory.Capacity += float64(machine.Resources.Memory)
		t.GPU.Capacity += float64(machine.Resources.GPU)
	}
	return t
}

func (t *tally) place(task Item) {
	t.Placed++
	t.CPU.Allocated += float64(task.Resources.CPU)
	t.Memory.Allocated += float64(task.Resources.Memory)
	t.GPU.Allocated += float64(task.Resources.GPU)
}

func (t *tally) skip(task Item) {
	key := shape{task.Resources.Reserved(), strings.Join(task.Resources.GPUModels, "|")}
	at, known := t.reasonOf[key]
	if !known {
		reason := t.explain(task)
		if at = placeOf(t.Reasons, reason.Test); at < 0 {
			at, t.Reasons = len(t.Reasons), append(t.Reasons, reason)
		}
		t.reasonOf[key] = at
	}

	t.Skipped++
	t.Reasons[at].Tasks++
}

func (t *tally) explain(task Item) Reason {
	spec, furthest := &structs.TaskSpec{Resources: task.Resources}, 0
	for _, machine := range t.machines {
		furthest = max(furthest, placeOf(tests, string(t.index.Room(machine.Name).Check(spec, nil, nil))))
	}

	reason := tests[furthest]
	reason.First = task.Name
	return reason
}

func placeOf(reasons []Reason, test string) int {
	return slices.IndexFunc(reasons, func(reason Reason) bool { return reason.Test == test })
}

func (t *tally) summary(policy Policy) Summary {
	summary := t.Summary
	summary.Policy, summary.Machines, summary.Tasks = policy.String(), len(t.machines), t.Placed+t.Skipped
	summary.CPU = t.CPU.in(float64(structs.Core))
	summary.Memory = t.Memory.in(1)
	summary.GPU = t.GPU.in(float64(structs.WholeGPU))
	return summary
}

func (u Use) in(unit float64) Use {
	percent := math.Round(1e4*u.Allocated/max(1, u.Capacity)) / 100
	return Use{Allocated: u.Allocated / unit, Capacity: u.Capacity / unit, Percent: percent}
}
