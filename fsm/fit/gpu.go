package fit

import (
	"slices"

	"github.com/twine/twine/structs"
)

// FreeGPU returns the share of a device that no task holds. Number is that of one of r.GPUs.
func (r *Room) FreeGPU(number int) structs.GPU {
	if number < len(r.gpuHeld) {
		return structs.WholeGPU - r.gpuHeld[number]
	}
	return structs.WholeGPU
}

// checkModel says whether the machine could give the task its devices if nothing held them.
func (r *Room) checkModel(wanted *structs.TaskResources) Misfit {
	allowed := 0
	for i := range r.GPUs {
		if wanted.AllowsModel(r.GPUs[i].Model) {
			allowed++
		}
	}

	switch {
	case len(r.GPUs) == 0:
		return NoGPU
	case allowed == 0:
		return NoGPUModel
	case allowed < wanted.GPU.Devices():
		return TooFewGPUs
	}
	return Fits
}

func (r *Room) usable(device *structs.GPUDevice, wanted *structs.TaskResources) bool {
	return r.FreeGPU(device.Number) >= wanted.GPU.PerDevice() && wanted.AllowsModel(device.Model)
}

// gpusFit reports whether the numbers, which must rise, are devices enough for the
// task. With nil it reports whether any are.
func (r *Room) gpusFit(wanted *structs.TaskResources, numbers []int) bool {
	needed, found := wanted.GPU.Devices(), 0
	if numbers != nil && len(numbers) != needed {
		return false
	}

	for i := 0; i < len(r.GPUs) && found < needed; i++ {
		if device := &r.GPUs[i]; (numbers == nil || numbers[found] == device.Number) && r.usable(device, wanted) {
			found++
		}
	}
	return found == needed
}

// PickGPUs returns the numbers of devices for the task, in rising order, or nil if it
// needs none or too few are free. A share goes to the fullest device that has room
// for it, which keeps the others whole.
func (r *Room) PickGPUs(spec *structs.TaskSpec) []int {
	wanted := &spec.Resources
	if wanted.GPU == 0 || !r.gpusFit(wanted, nil) {
		return nil
	}

	numbers := make([]int, 0, wanted.GPU.Devices())
	for i := range r.GPUs {
		switch device := &r.GPUs[i]; {
		case !r.usable(device, wanted):
		case len(numbers) < cap(numbers):
			numbers = append(numbers, device.Number)
		case r.FreeGPU(device.Number) < r.FreeGPU(numbers[0]):
			numbers[0] = device.Number // Only for a share: whole devices are all equally free.
		}
	}
	return numbers
}

// addGPU returns held with share added to each of the devices. It is by number and not by
// place in Room.GPUs, so that it stays true when the machine's devices come and go.
func addGPU(held []structs.GPU, numbers []int, share structs.GPU) []structs.GPU {
	if len(numbers) == 0 {
		return held
	}

	changed := make([]structs.GPU, max(len(held), slices.Max(numbers)+1))
	copy(changed, held)
	for _, number := range numbers {
		changed[number] += share
	}
	return changed
}
