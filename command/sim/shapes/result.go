package shapes

import (
	"math"

	"github.com/twine/twine/command/sim/pack"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// Result is what the workload takes of one shape. It leaves out the tasks that are Unfit.
type Result struct {
	Name string `json:"name"`
	// PerRack is how many fit under a rack's limit at their peaks.
	PerRack  int `json:"machines_per_rack"`
	Machines int `json:"machines"`
	Racks    int `json:"racks"`

	CPU    Stranded `json:"stranded_cpu"`
	Memory Stranded `json:"stranded_memory"`
	GPU    Stranded `json:"stranded_gpu"`

	// Peak is the sum of the machines' peaks, and Reserved what placement counts against a limit.
	// Modelled is by the power curve, with every task using all that it asks for. Each includes the idle draw.
	Peak     structs.Watts `json:"watts_peak"`
	Reserved structs.Watts `json:"watts_reserved"`
	Modelled structs.Watts `json:"watts_modelled"`

	Loss  Loss  `json:"lost_with_one_machine"`
	Unfit Unfit `json:"unfit"`
}

// Stranded is what the machines have and no task holds, in cores, bytes or devices.
type Stranded struct {
	Amount   float64 `json:"amount"`
	Capacity float64 `json:"capacity"`
	Percent  float64 `json:"percent"`
}

// Loss is the most that goes with one machine: of a full rack, and of the workload's CPU and its tasks.
type Loss struct {
	RackPercent  float64 `json:"rack_percent"`
	CPUPercent   float64 `json:"cpu_percent"`
	TasksPercent float64 `json:"tasks_percent"`
}

// Unfit counts the tasks that do not fit on an empty machine.
type Unfit struct {
	Tasks int    `json:"tasks"`
	First string `json:"first,omitempty"`
}

func (p *packing) result(shape pack.Item, rackPower structs.Watts) Result {
	r := Result{Name: shape.Name, PerRack: int(rackPower / shape.Power.Peak), Machines: len(p.rooms), Unfit: p.unfit}
	r.Racks = (r.Machines + r.PerRack - 1) / r.PerRack

	model, size := structs.PowerModelOf(p.facts, nil), p.facts.Capacity
	for _, room := range p.rooms {
		load := int(room.Used.CPU * structs.FullLoad / max(1, size.CPU))
		r.Peak += model.Peak
		r.Reserved += model.Idle + room.Watts(&model, p.facts, nil)
		r.Modelled += model.Draw(load) + model.Estimate(0, room.Used.GPU, size)
	}

	cpu := p.measure(func(room *fit.Room) float64 { return float64(room.Used.CPU) })
	memory := p.measure(func(room *fit.Room) float64 { return float64(room.Used.Memory) })
	gpu := p.measure(func(room *fit.Room) float64 { return float64(room.Used.GPU) })
	tasks := p.measure(func(room *fit.Room) float64 { return float64(room.Tasks) })

	r.CPU = p.stranded(cpu, float64(size.CPU), float64(structs.Core))
	r.Memory = p.stranded(memory, float64(size.Memory), 1)
	r.GPU = p.stranded(gpu, float64(size.GPU), float64(structs.WholeGPU))
	r.Loss = Loss{percent(1, float64(r.PerRack)), percent(cpu.most, cpu.sum), percent(tasks.most, tasks.sum)}
	return r
}

// held is an amount on all machines, and on the one that has most. The largest inputs would overflow an integer.
type held struct{ sum, most float64 }

func (p *packing) measure(amount func(*fit.Room) float64) (h held) {
	for _, room := range p.rooms {
		h.sum, h.most = h.sum+amount(room), max(h.most, amount(room))
	}
	return h
}

func (p *packing) stranded(used held, perMachine, unit float64) Stranded {
	capacity := perMachine * float64(len(p.rooms))
	return Stranded{Amount: (capacity - used.sum) / unit, Capacity: capacity / unit, Percent: percent(capacity-used.sum, capacity)}
}

func percent(part, whole float64) float64 { return math.Round(1e4*part/max(1, whole)) / 100 }
