// Package fit is the one check of whether a task fits on a machine. The allocator
// plans with it and the shard commits with it, so the two cannot disagree. It
// knows nothing of jobs, or of which machine is best.
package fit

import (
	"slices"

	"github.com/twine/twine/structs"
)

// MaxTasks bounds the tasks on one machine, and so the size of its desired set.
const MaxTasks = 2000

// The range that dynamic ports come from. It ends below Linux's ephemeral ports.
const (
	FirstDynamicPort = 20000
	LastDynamicPort  = 32000
)

// Misfit is the first test that a machine fails. It is one of the constants, or a
// resource that is short: "cpu", "memory" or "custom.NAME".
type Misfit string

// The misfits that are not resources.
const (
	Fits         Misfit = ""
	Down         Misfit = "down"
	NoUsers      Misfit = "users"
	NoContainers Misfit = "containers"
	NoBridge     Misfit = "bridge"
	TooManyTasks Misfit = "tasks"
	PortTaken    Misfit = "port"
	NoSpace      Misfit = "volume_space"

	// NoGPU, NoGPUModel and TooFewGPUs hold however empty the machine is: it has no
	// device at all, none of the task's models, or fewer of them than the task needs.
	NoGPU      Misfit = "gpu_absent"
	NoGPUModel Misfit = "gpu_model"
	TooFewGPUs Misfit = "gpu_count"
	// GPUsTaken means that other tasks hold too much of the devices that would do.
	GPUsTaken Misfit = "gpu"
)

// Room is what a machine offers and what its tasks hold. It is a value: With and
// Without leave their receiver as it was.
type Room struct {
	Capacity structs.Resources
	// Down says that no agent is there to start a task.
	Down bool
	// Cordoned says that Down is set only because the machine is out of service, which does not keep system tasks off it.
	Cordoned bool
	// Users says that the machine can run a task as a named user.
	Users bool
	// Containers says that it can run an image, and Bridge that it can map ports.
	Containers, Bridge bool
	// ForFleet says that this is the room of the machine's fleet tasks, and not its owner's.
	ForFleet bool
	// GPUs is shared with the machine's facts, and never written to.
	GPUs     []structs.GPUDevice
	withheld *Share
	// VolumeSpace is what it offers to volumes, and Stored what they have of that, with or without their tasks.
	VolumeSpace, Stored structs.Bytes

	Used    structs.Resources
	Tasks   int
	Slack   Slack
	draw    draw
	ports   []int         // Sorted.
	gpuHeld []structs.GPU // By device number.

	exclusive exclusive
}

// Offer sets what the machine offers, and keeps what its tasks hold.
func (r *Room) Offer(facts *structs.Facts) {
	r.Capacity, r.GPUs, r.Users = facts.Capacity, facts.GPUs, facts.Root
	r.Containers, r.Bridge = facts.Runc != "", facts.Bridge
	r.VolumeSpace = facts.VolumeSpace
	r.setExclusive(exclusive{facts.ExclusiveCores, r.exclusive.tasks})
}

// ForSystem returns the room as a system task finds it.
func (r *Room) ForSystem() *Room {
	if !r.Cordoned {
		return r
	}
	open := *r
	open.Down, open.Cordoned = false, false
	return &open
}

// Check says whether a task fits. Ports has a number for each of the spec's ports,
// and gpus one for each of its devices, in rising order. Either may be nil, to ask
// whether any numbers would do.
func (r *Room) Check(spec *structs.TaskSpec, ports, gpus []int) Misfit {
	switch {
	case r.Down:
		return Down
	case spec.Image != "" && !r.Containers:
		return NoContainers
	case spec.Image != "" && !r.Bridge && spec.Bridged():
		return NoBridge
	case spec.User != "" && !r.Users:
		return NoUsers
	case r.Tasks >= MaxTasks && !spec.Opportunistic:
		return TooManyTasks
	case len(spec.Volumes) > 0 && spec.VolumeSpace() > max(0, r.VolumeSpace-r.Stored):
		return NoSpace
	}
	if misfit := r.checkResources(spec, gpus); misfit != Fits {
		return misfit
	}

	if ports == nil {
		ports = r.PickPorts(spec, 0)
	}
	if !r.portsFit(spec, ports) {
		return PortTaken
	}
	return Fits
}

// checkResources looks only at the devices and custom resources that the task asks
// for, so a machine that has lost some still takes the tasks that need none.
func (r *Room) checkResources(spec *structs.TaskSpec, gpus []int) Misfit {
	wanted := &spec.Resources
	if spec.Opportunistic {
		return r.checkSlack(wanted)
	}
	if wanted.Exclusive {
		if misfit := r.checkExclusive(wanted); misfit != Fits {
			return misfit
		}
	}
	if wanted.GPU > 0 {
		if misfit := r.checkModel(wanted); misfit != Fits {
			return misfit
		}
	}

	switch {
	case r.Used.CPU+wanted.CPU > r.Capacity.CPU:
		return "cpu"
	case r.Used.Memory+wanted.Memory > r.Capacity.Memory:
		return "memory"
	case !r.gpusFit(wanted, gpus):
		return GPUsTaken
	}

	for name, amount := range wanted.Reserved().Custom.All() {
		if r.Used.Custom.Get(name)+amount > r.Capacity.Custom.Get(name) {
			return Misfit(structs.CustomPrefix + name)
		}
	}
	return Fits
}

func (r *Room) portsFit(spec *structs.TaskSpec, ports []int) bool {
	if len(ports) != len(spec.Ports) {
		return false
	}
	first, last := r.dynamicPorts()
	for i, port := range ports {
		static := spec.Ports[i].Static
		allowed := port == static || (static == 0 && port >= first && port <= last)
		if port == 0 || !allowed || r.holds(port) || slices.Contains(ports[:i], port) {
			return false
		}
	}
	return true
}

// PickPorts returns a number for each of the spec's ports, with 0 where none is
// free. The seed says where the search for dynamic ports starts.
func (r *Room) PickPorts(spec *structs.TaskSpec, seed uint64) []int {
	if len(spec.Ports) == 0 {
		return nil
	}

	ports := make([]int, len(spec.Ports))
	for i, port := range spec.Ports {
		ports[i] = port.Static
	}

	first, last := r.dynamicPorts()
	span, tried := uint64(last-first+1), uint64(0)
	for i := range ports {
		for ; ports[i] == 0 && tried < span; tried++ {
			port := first + int((seed%span+tried)%span)
			if !r.holds(port) && !slices.Contains(ports, port) {
				ports[i] = port
			}
		}
	}
	return ports
}

func (r *Room) holds(port int) bool {
	_, found := slices.BinarySearch(r.ports, port)
	return found || r.withheld != nil && slices.Contains(r.withheld.Ports, port)
}

// Taking returns the room once a task has been added, and its volumes have been made.
func (r Room) Taking(spec *structs.TaskSpec, ports, gpus []int) Room {
	r.Stored += spec.VolumeSpace()
	return r.With(spec, ports, gpus)
}

// With returns the room once a task has been added, whose volumes are there.
func (r Room) With(spec *structs.TaskSpec, ports, gpus []int) Room {
	if spec.Opportunistic {
		r.Slack.Reclaimed, r.Slack.Tasks = r.Slack.Reclaimed.Add(spec.Resources.Slack()), r.Slack.Tasks+1
	} else {
		r.Used = r.Used.Add(spec.Resources.Reserved())
		r.Tasks, r.draw = r.Tasks+1, r.draw.with(&spec.Resources, +1)
	}
	r.addExclusive(&spec.Resources)
	r.gpuHeld = addGPU(r.gpuHeld, gpus, spec.Resources.GPU.PerDevice())
	if len(ports) > 0 {
		r.ports = slices.Concat(r.ports, ports)
		slices.Sort(r.ports)
	}
	return r
}

// Without returns the room once a task has left. Its volumes stay.
func (r Room) Without(spec *structs.TaskSpec, ports, gpus []int) Room {
	if spec.Opportunistic {
		r.Slack.Reclaimed, r.Slack.Tasks = r.Slack.Reclaimed.Sub(spec.Resources.Slack()), r.Slack.Tasks-1
	} else {
		r.Used = r.Used.Sub(spec.Resources.Reserved())
		r.Tasks, r.draw = r.Tasks-1, r.draw.with(&spec.Resources, -1)
	}
	r.removeExclusive(&spec.Resources)
	r.gpuHeld = addGPU(r.gpuHeld, gpus, -spec.Resources.GPU.PerDevice())
	if len(ports) > 0 {
		r.ports = slices.DeleteFunc(slices.Clone(r.ports), func(port int) bool { return slices.Contains(ports, port) })
	}
	return r
}
