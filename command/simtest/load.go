package simtest

import (
	"fmt"
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// load is what some tasks or processes take of one machine.
type load struct {
	used  structs.Resources
	ports []int
	// reclaimed is what so many opportunistic tasks ask for.
	reclaimed structs.Slack
	guests    int
	// shares has what is taken of each GPU, by its number.
	shares [mostGPUs]structs.GPU
	// exclusive has the CPU of each task that has whole cores for it.
	exclusive []structs.CPU
}

func (l *load) add(spec *structs.TaskSpec, ports, gpus []int) {
	if l.ports = append(l.ports, ports...); spec.Opportunistic {
		l.reclaimed.CPU, l.reclaimed.Memory = l.reclaimed.CPU+spec.Resources.CPU, l.reclaimed.Memory+spec.Resources.Memory
		l.guests++
		return
	}

	l.used.CPU += spec.Resources.CPU
	l.used.Memory += spec.Resources.Memory
	l.used.GPU += spec.Resources.GPU
	if spec.Resources.Exclusive {
		l.exclusive = append(slices.Clip(l.exclusive), spec.Resources.CPU)
	}
	for _, number := range gpus {
		l.shares[number] += min(spec.Resources.GPU, structs.WholeGPU)
	}
}

// excess says what there is too much of, or is empty.
func (l *load) excess(capacity structs.Resources) string {
	if l.used.CPU > capacity.CPU || l.used.Memory > capacity.Memory || l.used.GPU > capacity.GPU {
		return fmt.Sprintf("%+v is taken, of %+v", l.used, capacity)
	}
	if slices.Max(l.shares[:]) > structs.WholeGPU {
		return fmt.Sprintf("%v is taken of the GPUs", l.shares)
	}
	for i, port := range l.ports {
		if slices.Contains(l.ports[:i], port) {
			return fmt.Sprintf("port %d is taken twice", port)
		}
	}
	return ""
}

// loadOn adds up the placements on a machine, but for those that are gone, which may be nil.
func loadOn(e *shard.Entitlement, machine string, gone func(holder) bool) (total load) {
	for held := range tenants(e) {
		if placement := &held.record.Placement; placement.Machine == machine && (gone == nil || !gone(held)) {
			total.add(held.spec(), placement.Ports, placement.GPUs)
		}
	}
	return total
}

// takes reports whether the machine has room for one more task.
func (l load) takes(machine *shard.Machine, spec *structs.TaskSpec) bool {
	return l.take(machine, spec)
}

// take adds one more task, and reports whether the machine had room for it.
func (l *load) take(machine *shard.Machine, spec *structs.TaskSpec) bool {
	var static, gpus []int
	for _, port := range spec.Ports {
		if port.Static != 0 {
			static = append(static, port.Static)
		}
	}

	lacking := spec.Resources.GPU
	for _, device := range machine.Facts.GPUs {
		if share := min(lacking, structs.WholeGPU); share > 0 && suits(device, spec) && l.shares[device.Number]+share <= structs.WholeGPU {
			gpus, lacking = append(gpus, device.Number), lacking-share
		}
	}

	l.add(spec, static, gpus)
	return lacking == 0 && !isDown(machine) && (spec.User == "" || machine.Facts.Root) && l.excess(machine.Facts.Capacity) == "" &&
		l.crowdedCores(machine.Facts) == ""
}

func suits(device structs.GPUDevice, spec *structs.TaskSpec) bool {
	return len(spec.Resources.GPUModels) == 0 || slices.Contains(spec.Resources.GPUModels, device.Model)
}
