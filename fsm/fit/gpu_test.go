package fit_test

import (
	"slices"
	"testing"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

func onGPU(amount structs.GPU, models ...string) *structs.TaskSpec {
	return &structs.TaskSpec{Resources: structs.TaskResources{GPU: amount, GPUModels: models}}
}

func needing(custom structs.CustomResources) *structs.TaskSpec {
	return &structs.TaskSpec{Resources: structs.TaskResources{Custom: custom}}
}

// mixedRoom has 0.6, 0.3, 1 and 1 free on its devices 0, 1, 2 and 4, and one fpga.
func mixedRoom() fit.Room {
	var room fit.Room
	room.Offer(&structs.Facts{
		Capacity: structs.Resources{GPU: 4 * structs.WholeGPU, Custom: "fpga=3"},
		GPUs: []structs.GPUDevice{
			{Number: 0, Model: "A10"}, {Number: 1, Model: "A10"}, {Number: 2, Model: "A100"}, {Number: 4, Model: "T4"},
		},
	})
	return room.With(onGPU(400), nil, []int{0}).With(onGPU(700), nil, []int{1}).With(needing("fpga=2"), nil, nil)
}

func TestDevicesArePickedByBestFit(t *testing.T) {
	room := mixedRoom()

	for name, test := range map[string]struct {
		spec   *structs.TaskSpec
		picked []int
		want   fit.Misfit
	}{
		"the fullest device":     {onGPU(300), []int{1}, fit.Fits},
		"the next fullest":       {onGPU(301), []int{0}, fit.Fits},
		"a model":                {onGPU(100, "T4"), []int{4}, fit.Fits},
		"the start of a model":   {onGPU(700, "A10*"), []int{2}, fit.Fits},
		"whole devices":          {onGPU(2000), []int{2, 4}, fit.Fits},
		"a share is never split": {onGPU(700, "A10"), nil, fit.GPUsTaken},
		"shares are not whole":   {onGPU(3000), nil, fit.GPUsTaken},
		"no such model":          {onGPU(1, "H100"), nil, fit.NoGPUModel},
		"too few of the model":   {onGPU(2000, "T4"), nil, fit.TooFewGPUs},
		"the last fpga":          {needing("fpga=1"), nil, fit.Fits},
		"too many fpgas":         {needing("fpga=2"), nil, "custom.fpga"},
		"an unknown resource":    {needing("asic=1"), nil, "custom.asic"},
	} {
		picked := room.PickGPUs(test.spec)
		planned, committed := room.Check(test.spec, nil, nil), room.Check(test.spec, nil, picked)
		if !slices.Equal(picked, test.picked) || planned != test.want || committed != test.want {
			t.Errorf("%s: planned %q, and %v is committed as %q", name, planned, picked, committed)
		}
	}
}

func TestDevicesThatACallerChoseAreChecked(t *testing.T) {
	room := mixedRoom()
	if got := room.Check(onGPU(300), nil, []int{2}); got != fit.Fits {
		t.Errorf("a device that is not the best is %q", got)
	}

	for name, test := range map[string]struct {
		spec    *structs.TaskSpec
		numbers []int
	}{
		"too full":      {onGPU(400), []int{1}},
		"another model": {onGPU(100, "T4"), []int{2}},
		"absent":        {onGPU(100), []int{3}},
		"negative":      {onGPU(100), []int{-1}},
		"twice":         {onGPU(2000), []int{2, 2}},
		"too few":       {onGPU(2000), []int{2}},
		"not asked for": {onGPU(0), []int{2}},
	} {
		if got := room.Check(test.spec, nil, test.numbers); got != fit.GPUsTaken {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestWhatTasksHoldOutlastsTheDevices(t *testing.T) {
	before := mixedRoom()
	room := before
	room.Offer(&structs.Facts{})
	if room.Check(onGPU(1), nil, nil) != fit.NoGPU || room.Check(onGPU(0), nil, nil) != fit.Fits {
		t.Error("a machine that has lost its devices must take the tasks that need none, and no others")
	}

	room = room.Without(onGPU(400), nil, []int{0})
	room.Offer(&structs.Facts{Capacity: before.Capacity, GPUs: before.GPUs})
	if room.FreeGPU(0) != 1000 || room.FreeGPU(1) != 300 || before.FreeGPU(0) != 600 {
		t.Errorf("the room is %+v, and was %+v", room, before)
	}
}
