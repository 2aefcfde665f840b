package fleet

import (
	"fmt"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// reservedBy returns what a task takes of the room that an Index keeps count of. An opportunistic
// task takes none of that, so a search for one puts every machine that it comes to to the whole fit check.
func reservedBy(spec *structs.TaskSpec) *structs.TaskResources {
	if spec.Opportunistic {
		return &structs.TaskResources{}
	}
	return &spec.Resources
}

// slackCost prefers the machine whose offer the task leaves most of, since it is then least likely to be evicted.
func (s *search) slackCost(e *entry) int64 {
	left := e.room.Unclaimed().Sub(s.spec.Resources.Slack())
	cpu, memory := e.shares(left.CPU, left.Memory)
	return whole - min(cpu, memory)
}

// easeSlack is ease for an opportunistic task that is short of cpu or memory.
func easeSlack(wanted *structs.TaskResources, misfit fit.Misfit, room *fit.Room) (free int64) {
	left := room.Unclaimed()
	if misfit == fit.NoSlackCPU {
		wanted.CPU = max(left.CPU, 1)
		return int64(left.CPU)
	}
	wanted.Memory = max(left.Memory, structs.MinMemory)
	return int64(left.Memory)
}

func describeSlack(misfit fit.Misfit, wanted *structs.TaskResources, f *fallen) (predicate, remedy string) {
	const short = "offers|offer too little unused %s (the task needs %v, and at most %v is on offer)"

	switch misfit {
	case fit.NoSlackCPU:
		predicate = fmt.Sprintf(short, "cpu", wanted.CPU, structs.CPU(f.mostFree))
		remedy = fmt.Sprintf("lower cpu to %v", structs.CPU(f.mostCurable))
	case fit.NoSlackMemory:
		predicate = fmt.Sprintf(short, "memory", wanted.Memory, structs.Bytes(f.mostFree))
		remedy = fmt.Sprintf("lower memory to %v", structs.Bytes(f.mostCurable)/structs.MiB*structs.MiB)
	default:
		predicate = fmt.Sprintf("has|have reached the limit of %d opportunistic tasks", fit.MaxOpportunistic)
	}

	if f.mostCurable <= 0 {
		return predicate, ""
	}
	return predicate, remedy
}
