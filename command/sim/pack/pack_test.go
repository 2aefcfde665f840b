package pack

import (
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/twine/twine/structs"
)

// ledger is what is left of a machine, counted without the fit check.
type ledger struct {
	structs.TaskResources

	devices []structs.GPU
}

// usable returns the devices that have room for the task, and whether it fits.
func (l *ledger) usable(task structs.TaskResources) (numbers []int, fits bool) {
	for number, free := range l.devices {
		if free >= task.GPU.PerDevice() && (task.GPUModels == nil || task.GPUModels[0] == l.GPUModels[0]) {
			numbers = append(numbers, number)
		}
	}
	return numbers, task.CPU <= l.CPU && task.Memory <= l.Memory && len(numbers) >= task.GPU.Devices()
}

func (l *ledger) take(t *rapid.T, task Item, numbers []int) {
	usable, fits := l.usable(task.Resources)
	if !fits || len(slices.Compact(slices.Clone(numbers))) != task.Resources.GPU.Devices() {
		t.Fatalf("%v does not fit on devices %v of %v", task, numbers, l)
	}

	l.CPU, l.Memory = l.CPU-task.Resources.CPU, l.Memory-task.Resources.Memory
	for _, number := range numbers {
		if !slices.Contains(usable, number) {
			t.Fatalf("%v does not fit on device %d of %v", task, number, l)
		}
		l.devices[number] -= task.Resources.GPU.PerDevice()
	}
}

func drawItems(t *rapid.T, count, size int, gpus []structs.GPU, models [][]string) []Item {
	items := make([]Item, count)
	for i := range items {
		items[i] = Item{Name: strconv.Itoa(i), Resources: structs.TaskResources{
			CPU:    structs.CPU(rapid.IntRange(0, size).Draw(t, "cpu")) * structs.Core,
			Memory: structs.Bytes(rapid.IntRange(0, size).Draw(t, "memory")) * structs.GiB,
			GPU:    rapid.SampledFrom(gpus).Draw(t, "gpu"),
		}}
		if items[i].Resources.GPU > 0 {
			items[i].Resources.GPUModels = rapid.SampledFrom(models).Draw(t, "models")
		}
	}
	return items
}

func TestNothingIsOverbookedAndOnlyWhatFitsNowhereIsSkipped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		machines := drawItems(t, 4, 16, []structs.GPU{0, 1000, 4000}, [][]string{{"T4"}, {"A100"}})
		tasks := drawItems(t, 30, 3, []structs.GPU{0, 300, 600, 1000, 2000}, [][]string{nil, {"T4"}, {"A100"}})
		policy, err := ParsePolicy(rapid.SampledFrom([]string{"default", "pack", "spread"}).Draw(t, "policy"))
		if err != nil {
			t.Fatal(err)
		}

		left := map[string]*ledger{}
		for _, machine := range machines {
			left[machine.Name] = &ledger{machine.Resources, slices.Repeat([]structs.GPU{1000}, machine.Resources.GPU.Devices())}
		}

		placements, summary := Pack(machines, tasks, policy)
		skipped := 0
		for i, placement := range placements {
			if placement.Machine != "" {
				left[placement.Machine].take(t, tasks[i], placement.GPUs)
				continue
			}

			skipped++
			for name, machine := range left {
				if _, fits := machine.usable(tasks[i].Resources); fits {
					t.Fatalf("%v was skipped, and fits on %s", tasks[i], name)
				}
			}
		}
		if summary.Skipped != skipped || summary.Placed != len(tasks)-skipped {
			t.Fatalf("%d were skipped, and the summary is %+v", skipped, summary)
		}
	})
}
