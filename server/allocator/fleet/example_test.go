package fleet_test

import (
	"fmt"

	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

func Example() {
	index := fleet.New()
	index.Set(fleet.Machine{ID: "m1", Name: "m1", Facts: &structs.Facts{
		Capacity: structs.Resources{CPU: 8 * structs.Core, Memory: 32 * structs.GiB, GPU: structs.WholeGPU},
		GPUs:     []structs.GPUDevice{{Number: 0, Model: "T4"}},
	}})

	policy, _ := fleet.ParsePolicy("default")
	spec := &structs.TaskSpec{Resources: structs.TaskResources{CPU: structs.Core, Memory: structs.GiB, GPU: 600}}
	for range 2 {
		fmt.Println(index.Place(&fleet.Request{Spec: spec, Policy: policy, Tasks: make([]fleet.Task, 1)}))
	}
	// Output:
	// [{0 m1 [] [0]}]
	// []
}
