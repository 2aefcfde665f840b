package fleet

import (
	"cmp"
	"slices"

	"github.com/twine/twine/structs"
)

// hostForecast is what tasks are expected to need of cpu and memory.
type hostForecast struct {
	// shapes are those that have taken the most, and largest is enough for any of them.
	shapes        []hostShape
	largestCPU    structs.CPU
	largestMemory structs.Bytes
	// cpuPerMiB and mibPerCPU are the proportion of all tasks together, times fullWeight.
	cpuPerMiB, mibPerCPU int64
}

type hostShape struct {
	cpu    structs.CPU
	memory structs.Bytes
	weight int64
}

func newHostForecast(seen []*shape) hostForecast {
	var cpu, memory int64
	for _, s := range seen {
		cpu, memory = cpu+s.seen*int64(s.cpu), memory+s.seen*mebibytes(s.memory)
	}
	if cpu == 0 || memory == 0 {
		return hostForecast{}
	}

	ratio := func(a, b int64) int64 { return int64(min(float64(a)/float64(b)*fullWeight, 1<<31)) }
	demand := func(s *shape) int64 {
		return 1 + ratio(s.seen*int64(s.cpu), cpu) + ratio(s.seen*mebibytes(s.memory), memory)
	}
	f := hostForecast{cpuPerMiB: ratio(cpu, memory), mibPerCPU: ratio(memory, cpu)}

	seen = slices.Clone(seen)
	slices.SortStableFunc(seen, func(a, b *shape) int { return cmp.Compare(demand(b), demand(a)) })
	for _, s := range weigh(seen[:min(len(seen), hostShapes)], demand) {
		f.shapes = append(f.shapes, hostShape{cpu: s.cpu, memory: s.memory, weight: s.weight})
		f.largestCPU, f.largestMemory = max(f.largestCPU, s.cpu), max(f.largestMemory, s.memory)
	}
	return f
}

// hostCost is the default policy's price of a machine's cpu and memory, within 4 wholes either way.
//
// A machine that stays at most half full strands nothing yet, so it costs its load and
// work spreads out, unless the task would spoil it for larger tasks that are common.
// A fuller machine costs more, and by how much more it would strand.
func (m *mix) hostCost(e *entry, task *shape) int64 {
	f := &m.host
	cpu, memory := e.freeCPU()-task.cpu, e.freeMemory-task.memory
	cpuLeft, memoryLeft := e.shares(cpu, memory)

	var spoilt int64
	if cpu < f.largestCPU || memory < f.largestMemory {
		spoilt = f.excluded(cpu, memory) - f.excluded(e.freeCPU(), e.freeMemory)
		spoilt = spoilt * (cpuLeft + memoryLeft) / fullWeight / 4
	}

	if least := min(cpuLeft, memoryLeft); least >= whole/2 {
		return spoilt + (whole-least)/16
	}
	stranded := f.stranded(e, cpu, memory) - f.stranded(e, e.freeCPU(), e.freeMemory)
	return whole/8 + spoilt + stranded
}

// excluded returns the weight of the shapes that do not fit in what is free.
func (f *hostForecast) excluded(cpu structs.CPU, memory structs.Bytes) int64 {
	var weight int64
	for _, s := range f.shapes {
		if s.cpu > cpu || s.memory > memory {
			weight += s.weight
		}
	}
	return weight
}

// stranded returns the share of one resource that would be left when the usual tasks have used up the other.
func (f *hostForecast) stranded(e *entry, cpu structs.CPU, memory structs.Bytes) int64 {
	spareCPU := max(0, int64(cpu)-mebibytes(memory)*f.cpuPerMiB/fullWeight)
	spareMemory := max(0, mebibytes(memory)-int64(cpu)*f.mibPerCPU/fullWeight)

	cpuShare, memoryShare := e.shares(structs.CPU(spareCPU), structs.Bytes(spareMemory<<20))
	return cpuShare + memoryShare
}
