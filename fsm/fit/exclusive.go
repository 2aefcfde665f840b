package fit

import (
	"slices"

	"github.com/twine/twine/structs"
)

const (
	// NoExclusiveCores holds however empty the machine is.
	NoExclusiveCores Misfit = "exclusive_absent"
	// CoresTaken means that too few of the cores which it can give are left, or that other tasks have reserved their CPU.
	CoresTaken Misfit = "exclusive"
)

// exclusive is a room's cores, and the tasks that have some to themselves. Which cores those are is the machine's own business.
type exclusive struct {
	offered structs.ExclusiveCores
	// tasks has the CPU that each asked for. The cores are worked out from that, since the machine's facts may change.
	tasks []structs.CPU
}

// held returns the cores that tasks have, and the CPU which those have beyond what was asked for.
func (e *exclusive) held() (cores int, surplus structs.CPU) {
	for _, cpu := range e.tasks {
		cores, surplus = cores+e.offered.For(cpu), surplus+e.offered.RoundUp(cpu)-cpu
	}
	return cores, surplus
}

// setExclusive keeps the surplus counted as used, so that the other tasks never reserve more than their cores have.
func (r *Room) setExclusive(next exclusive) {
	_, before := r.exclusive.held()
	_, after := next.held()
	r.exclusive, r.Used.CPU = next, r.Used.CPU+after-before
}

func (r *Room) addExclusive(task *structs.TaskResources) {
	if task.Exclusive {
		r.setExclusive(exclusive{r.exclusive.offered, append(slices.Clip(r.exclusive.tasks), task.CPU)})
	}
}

func (r *Room) removeExclusive(task *structs.TaskResources) {
	if tasks := r.exclusive.tasks; task.Exclusive {
		if at := slices.Index(tasks, task.CPU); at >= 0 {
			r.setExclusive(exclusive{r.exclusive.offered, slices.Concat(tasks[:at], tasks[at+1:])})
		}
	}
}

// FreeExclusive returns the most CPU that one more task could have to itself.
func (r *Room) FreeExclusive() structs.CPU {
	offered := r.exclusive.offered
	held, _ := r.exclusive.held()
	each := offered.RoundUp(structs.Core)
	return max(0, min(structs.CPU(offered.Count-held), (r.Capacity.CPU-r.Used.CPU)/each)) * each
}

func (r *Room) checkExclusive(wanted *structs.TaskResources) Misfit {
	switch {
	case r.exclusive.offered.Count == 0:
		return NoExclusiveCores
	case wanted.CPU > r.FreeExclusive():
		return CoresTaken
	}
	return Fits
}
