package agent

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/agent/sensors"
	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/structs"
)

var twoGPUs = []structs.GPUDevice{{Number: 0, Model: "T4"}, {Number: 1, Model: "A100"}}

func TestGPUsAreNeverDroppedInSilence(t *testing.T) {
	config := Config{DataDir: t.TempDir(), Logger: hclog.NewNullLogger()}
	broken := errors.New("it broke" + strings.Repeat("é", 200))

	for i, start := range []struct {
		detected []structs.GPUDevice
		err      error
		offered  []structs.GPUDevice
		warning  string
	}{
		{nil, nil, nil, ""},
		{nil, broken, nil, "it offers no GPUs, because it broke"},
		{twoGPUs, nil, twoGPUs, ""},
		{nil, broken, twoGPUs, "it offers the GPUs that it last found, because it broke"},
		{twoGPUs[:1], nil, twoGPUs[:1], "it had 2 GPUs, and now finds 1"},
		{twoGPUs[:1], nil, twoGPUs[:1], ""},
	} {
		detect := func(context.Context) ([]structs.GPUDevice, error) { return start.detected, start.err }
		facts := factsOf(config, sensors.Machine{}, supervisor.Info{})
		found, err := findGPUs(t.Context(), config, detect)
		if err != nil {
			t.Fatal(err)
		}
		found.describe(&facts)

		warning := strings.TrimRight(strings.Join(facts.Warnings, "\n"), "é")
		if err := facts.Validate(); err != nil || !slices.Equal(facts.GPUs, start.offered) || warning != start.warning {
			t.Errorf("start %d: offers %v, warns %q: %v", i, facts.GPUs, warning, err)
		}
	}
}

func TestATaskSeesOnlyItsOwnGPUs(t *testing.T) {
	none := map[string]string{"TWINE_GPUS": "", "CUDA_VISIBLE_DEVICES": ""}
	both := map[string]string{"TWINE_GPUS": "0,1", "CUDA_VISIBLE_DEVICES": "0,1", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}

	for name, test := range map[string]struct {
		machine gpus
		numbers []int
		want    map[string]string
	}{
		"a machine without":   {gpus{}, nil, nil},
		"given none":          {gpus{devices: twoGPUs}, nil, none},
		"none is offered":     {gpus{declared: true}, nil, none},
		"detection is broken": {gpus{warning: "it broke"}, nil, none},
		"given both":          {gpus{devices: twoGPUs}, []int{0, 1}, both},
	} {
		env := map[string]string{}
		if test.machine.setVariables(env, test.numbers); !maps.Equal(env, test.want) {
			t.Errorf("%s: got %v", name, env)
		}
	}
}

func TestARunDoesNotStartOnAGPUThatHasGoneOrChanged(t *testing.T) {
	spec := &structs.TaskSpec{Resources: structs.TaskResources{GPU: structs.WholeGPU, GPUModels: []string{"T4"}}}
	for number, want := range []string{"", "GPU 1 is now of model A100", "the machine no longer has GPU 2"} {
		got := ""
		if err := (gpus{devices: twoGPUs}).check(reconcile.Launch{Spec: spec, GPUs: []int{number}}); err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("GPU %d: got %q", number, got)
		}
	}
}
