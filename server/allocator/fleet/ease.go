package fleet

import (
	"strings"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// ease returns how much the room has of what is short, and the spec as it is after describeMisfit's remedy.
func ease(spec structs.TaskSpec, misfit fit.Misfit, room *fit.Room) (int64, structs.TaskSpec) {
	wanted := &spec.Resources

	switch misfit {
	case "cpu":
		free := room.Capacity.CPU - room.Used.CPU
		wanted.CPU = max(free, 1)
		return int64(free), spec
	case "memory":
		free := room.Capacity.Memory - room.Used.Memory
		wanted.Memory = max(free, structs.MinMemory)
		return int64(free), spec
	case fit.NoSlackCPU, fit.NoSlackMemory:
		free := easeSlack(wanted, misfit, room)
		return free, spec
	case fit.NoSpace:
		spec.Volumes = nil
		return int64(max(0, room.VolumeSpace-room.Stored)), spec
	case fit.GPUsTaken, fit.TooFewGPUs:
		free := largestGPU(room, wanted)
		wanted.GPU = max(free, 1)
		return int64(free), spec
	case fit.CoresTaken:
		wanted.CPU = max(room.FreeExclusive(), structs.Core)
		return int64(room.FreeExclusive()), spec
	case fit.NoExclusiveCores:
		wanted.Exclusive = false
	case fit.NoGPU:
		wanted.GPU, wanted.GPUModels = 0, nil
	case fit.NoGPUModel:
		wanted.GPUModels = nil
	case fit.NoUsers:
		spec.User = ""
	case fit.PortTaken:
		spec.Ports = make([]structs.Port, len(spec.Ports))
	case fit.TooManyTasks, fit.TooManyOpportunistic, fit.NoContainers, fit.NoBridge:
	default:
		name := strings.TrimPrefix(string(misfit), structs.CustomPrefix)
		free := max(0, room.Capacity.Custom.Get(name)-room.Used.Custom.Get(name))
		wanted.Custom, wanted.Hugepages = wanted.Reserved().Custom, nil
		excess, _ := structs.NewCustomResources(map[string]int64{name: wanted.Custom.Get(name) - free}) // Less than a valid amount.
		wanted.Custom = wanted.Reserved().Sub(structs.Resources{Custom: excess}).Custom
		return free, spec
	}
	return 0, spec
}

// largestGPU returns the most that a task of the wanted models could ask for: the whole devices, or else the largest share.
func largestGPU(room *fit.Room, wanted *structs.TaskResources) structs.GPU {
	var untouched, share structs.GPU
	for _, device := range room.GPUs {
		switch free := room.FreeGPU(device.Number); {
		case !wanted.AllowsModel(device.Model):
		case free == structs.WholeGPU:
			untouched += free
		default:
			share = max(share, free)
		}
	}
	return max(untouched, share)
}
