package fleet

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/twine/twine/structs"
)

// maxCached bounds the classes and their offers together.
const maxCached = 1 << 17

// gpuForecast is what the tasks that use a GPU are expected to need.
type gpuForecast struct {
	shapes []weighted
	// cpu, memory and gpu are the weighted sums over the shapes.
	cpu, mebibytes, gpu int64
}

func newGPUForecast(seen []*shape) gpuForecast {
	seen = slices.DeleteFunc(slices.Clone(seen), func(s *shape) bool { return s.gpu == 0 })
	f := gpuForecast{shapes: weigh(seen[:min(len(seen), gpuShapes)], func(s *shape) int64 { return s.seen })}

	for _, s := range f.shapes {
		f.cpu += s.weight * int64(s.cpu)
		f.mebibytes += s.weight * mebibytes(s.memory)
		f.gpu += s.weight * int64(s.gpu)
	}
	f.cpu, f.mebibytes, f.gpu = f.cpu/fullWeight, f.mebibytes/fullWeight, f.gpu/fullWeight
	return f
}

// spare is what a machine with GPUs has free.
type spare struct {
	cpu     structs.CPU
	memory  structs.Bytes
	devices []device
}

type device struct {
	number int
	model  string
	free   structs.GPU
}

// waste returns how much of the free GPU the expected tasks could not use, times fullWeight.
func (f *gpuForecast) waste(free *spare) int64 {
	var total int64
	for _, d := range free.devices {
		total += int64(d.free)
	}
	if total == 0 {
		return 0
	}

	var waste int64
	for _, s := range f.shapes {
		waste += s.weight * free.wasteFor(s.shape, total)
	}

	// GPU is also lost for want of the cpu and memory that go with it.
	fed := total
	if f.cpu > 0 {
		fed = min(fed, int64(free.cpu)*f.gpu/f.cpu)
	}
	if f.mebibytes > 0 {
		fed = min(fed, mebibytes(free.memory)*f.gpu/f.mebibytes)
	}
	return waste + (total-fed)*fullWeight/2
}

// wasteFor returns the mean of two measures: the GPU on devices that one such task could
// not use, and the GPU that would be left if such tasks filled the machine.
func (free *spare) wasteFor(s *shape, total int64) int64 {
	if s.cpu > free.cpu || s.memory > free.memory {
		return total
	}

	var unusable, slots int64
	each := s.gpu.PerDevice()
	for i := range free.devices {
		if d := &free.devices[i]; d.free >= each && s.wants.AllowsModel(d.model) {
			slots += int64(uint32(d.free) / uint32(each))
		} else {
			unusable += int64(d.free)
		}
	}

	tasks := slots / int64(s.gpu.Devices())
	if tasks == 0 {
		return total
	}
	if tasks*int64(s.cpu) > int64(free.cpu) {
		tasks = int64(free.cpu / s.cpu)
	}
	if s.memory > 0 {
		tasks = min(tasks, int64(free.memory/s.memory))
	}
	return (unusable + total - tasks*int64(s.gpu)) / 2
}

// class is all the machines that have the same free, which are scored once.
type class struct {
	spare

	generation uint64
	waste      int64
	// offers have the rise in waste as their cost.
	offers map[*shape]offer
}

// classes holds the classes for one forecast.
type classes struct {
	epoch, generation uint64
	byKey             map[string]*class
	cached            int
	key               []byte
}

func (c *classes) of(e *entry, m *mix) *class {
	if c.byKey == nil || c.epoch != m.epoch || c.cached > maxCached {
		*c = classes{epoch: m.epoch, generation: c.generation + 1, byKey: map[string]*class{}}
	}
	if e.class != nil && e.class.generation == c.generation {
		return e.class
	}

	free := spare{cpu: e.freeCPU(), memory: e.freeMemory}
	c.key = binary.AppendVarint(binary.AppendVarint(c.key[:0], int64(free.cpu)), int64(free.memory))
	for _, gpu := range e.room.GPUs {
		if left := e.room.FreeGPU(gpu.Number); left > 0 {
			free.devices = append(free.devices, device{number: gpu.Number, model: gpu.Model, free: left})
			c.key = append(binary.AppendVarint(c.key, int64(left)), byte(gpu.Number), byte(len(gpu.Model)))
			c.key = append(c.key, gpu.Model...)
		}
	}

	if e.class = c.byKey[string(c.key)]; e.class == nil {
		e.class = &class{spare: free, generation: c.generation, waste: m.gpu.waste(&free), offers: map[*shape]offer{}}
		c.byKey[string(c.key)] = e.class
		c.cached++
	}
	return e.class
}

// gpuOffer is the default policy's price of a machine with GPUs: the rise in waste, in
// thousandths of a device. A task with a GPU breaks ties by the tightest fit. One with none
// breaks them as on any machine, but would rather be on a machine that has no GPU.
func (s *search) gpuOffer(e *entry) offer {
	x, task := s.index, s.shape
	c := x.classes.of(e, &x.mix)

	best, known := c.offers[task]
	if !known {
		best = c.bestOffer(task, &x.mix.gpu)
		c.offers[task] = best
		x.classes.cached++
	}

	const tieBreaks = 16 * whole
	best.cost = best.cost / fullWeight * tieBreaks
	if task.gpu == 0 {
		best.cost = max(0, best.cost) + tieBreaks/2 + x.mix.hostCost(e, task)
	} else {
		cpu, _, gpu := e.left(task)
		best.cost += cpu + gpu
	}
	return best
}

// bestOffer tries a share on each distinct device. Whole devices are taken in order, as the fit check picks them.
func (c *class) bestOffer(task *shape, f *gpuForecast) offer {
	after := spare{cpu: c.cpu - task.cpu, memory: c.memory - task.memory, devices: slices.Clone(c.devices)}
	usable := func(d device) bool { return d.free >= task.gpu.PerDevice() && task.wants.AllowsModel(d.model) }

	if task.gpu%structs.WholeGPU == 0 {
		needed := task.gpu.Devices()
		for i, d := range c.devices {
			if needed > 0 && usable(d) {
				after.devices[i].free = 0
				needed--
			}
		}
		return offer{cost: f.waste(&after) - c.waste, device: anyDevice}
	}

	best := offer{cost: math.MaxInt64}
	for i, d := range c.devices {
		alike := func(other device) bool { return other.free == d.free && other.model == d.model }
		if !usable(d) || slices.ContainsFunc(c.devices[:i], alike) {
			continue
		}

		after.devices[i].free -= task.gpu
		if cost := f.waste(&after) - c.waste; cost < best.cost {
			best = offer{cost: cost, device: d.number}
		}
		after.devices[i].free = d.free
	}
	return best
}
