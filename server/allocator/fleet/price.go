package fleet

import "github.com/twine/twine/structs"

// Price returns what the policy charges for a task on a machine that has room for it, given the tasks that
// the Index expects. The machine need not be in the Index. Only prices for the same task can be compared.
func (x *Index) Price(policy Policy, spec *structs.TaskSpec, machine Machine) int64 {
	room := machine.Room
	e := entry{
		detail:       &detail{id: machine.ID, name: machine.Name, facts: machine.Facts, room: *room},
		perCPU:       reciprocal(int64(room.Capacity.CPU)),
		perMemory:    reciprocal(int64(room.Capacity.Memory)),
		freeMilliCPU: int32(room.Capacity.CPU - room.Used.CPU),
		freeMemory:   room.Capacity.Memory - room.Used.Memory,
		hasGPUs:      len(room.GPUs) > 0,
	}

	x.mix.refreshIfDue()
	s := search{index: x, spec: spec, policy: policy, shape: x.mix.shapeOf(&spec.Resources)}
	return s.offer(&e).cost
}
