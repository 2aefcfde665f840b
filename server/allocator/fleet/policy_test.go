package fleet_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// placeSingly places each spec as a job of one task, and returns the choices of those that fit.
func placeSingly(
	t *testing.T, policy string, machines []fleet.Machine, specs []*structs.TaskSpec,
) (choices []fleet.Choice, used structs.Resources) {
	t.Helper()
	parsed, err := fleet.ParsePolicy(policy)
	if err != nil {
		t.Fatal(err)
	}

	index := indexOf(machines...)
	for _, spec := range specs {
		for _, choice := range index.Place(&fleet.Request{Spec: spec, Policy: parsed, Tasks: make([]fleet.Task, 1)}) {
			choices, used = append(choices, choice), used.Add(spec.Resources.Reserved())
		}
	}
	return choices, used
}

func alike(count int, cores structs.CPU, gibibytes structs.Bytes, gpus int) []fleet.Machine {
	machines := make([]fleet.Machine, count)
	for i := range machines {
		machines[i] = machine(fmt.Sprint("m", i), "", cores, gibibytes)
		for number := range gpus {
			machines[i].Facts.GPUs = append(machines[i].Facts.GPUs, structs.GPUDevice{Number: number, Model: "T4"})
			machines[i].Facts.Capacity.GPU += structs.WholeGPU
		}
	}
	return machines
}

func shuffled(count int, shapes ...*structs.TaskSpec) []*structs.TaskSpec {
	dice, specs := rand.New(rand.NewPCG(1, 1)), make([]*structs.TaskSpec, count)
	for i := range specs {
		specs[i] = shapes[dice.IntN(len(shapes))]
	}
	return specs
}

func TestHowManyMachinesAFewSmallJobsGet(t *testing.T) {
	specs := shuffled(6, small, needing(structs.Core, 256*structs.MiB), needing(structs.Core/10, 2*structs.GiB))
	for policy, want := range map[string]int{"default": 3, "spread": 3, "pack": 1, "tasks": 3, "-tasks": 1} {
		for _, gpus := range []int{0, 2} {
			machines := alike(3, 8, 16, gpus)
			choices, _ := placeSingly(t, policy, machines, specs)
			if got := tasksBy("machine", machines, choices); len(got) != want {
				t.Errorf("%s, with %d GPUs: %v", policy, gpus, got)
			}
		}
	}
}

func TestTheDefaultStrandsLessCPUAndMemory(t *testing.T) {
	// The tasks ask for about as much as the machines have.
	specs := shuffled(1000,
		needing(4*structs.Core, 4*structs.GiB), needing(structs.Core, 16*structs.GiB),
		needing(2*structs.Core, 8*structs.GiB), needing(6*structs.Core, 8*structs.GiB), needing(3*structs.Core, 28*structs.GiB))

	machines := alike(200, 16, 96, 0)
	for _, m := range machines[:100] {
		m.Facts.Capacity.Memory = 32 * structs.GiB
	}

	share := map[string]float64{}
	for _, policy := range []string{"default", "pack", "spread"} {
		_, used := placeSingly(t, policy, machines, specs)
		share[policy] = (float64(used.CPU)/float64(200*16*structs.Core) + float64(used.Memory)/float64(200*64*structs.GiB)) / 2
	}
	if t.Log(share); share["default"] <= max(share["pack"], share["spread"]) {
		t.Error("the default allocated no more than another policy")
	}
}

func withGPU(cores structs.CPU, gpu structs.GPU) *structs.TaskSpec {
	spec := needing(cores*structs.Core, 8*structs.GiB)
	spec.Resources.GPU = gpu
	return spec
}

func TestTheDefaultAllocatesMoreGPU(t *testing.T) {
	specs := shuffled(900, withGPU(2, 300), withGPU(4, 460), withGPU(4, 650), withGPU(16, 1000), withGPU(8, 2000), withGPU(12, 0))

	allocated := map[string]structs.GPU{}
	for _, policy := range []string{"default", "pack", "spread"} {
		_, used := placeSingly(t, policy, alike(120, 48, 256, 4), specs)
		allocated[policy] = used.GPU
	}
	if t.Log(allocated); allocated["default"] <= max(allocated["pack"], allocated["spread"]) {
		t.Error("the default allocated no more than another policy")
	}
}

func TestATaskWithNoGPUPrefersAMachineWithNone(t *testing.T) {
	choices, _ := placeSingly(t, "default", append(alike(1, 8, 16, 1), machine("plain", "", 8, 16)), shuffled(3, small))
	for _, choice := range choices {
		if choice.Machine != "plain" {
			t.Errorf("got %v", choices)
		}
	}
}

func TestBadPolicies(t *testing.T) {
	for text, want := range map[string]string{"pakc": `did you mean "pack"`, "free_cpu +": "at character 10", "cpu > 1": "give a number"} {
		if _, err := fleet.ParsePolicy(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
