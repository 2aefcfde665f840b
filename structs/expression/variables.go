package expression

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/twine/twine/structs"
)

// Input is the machine that an expression is about.
type Input struct {
	Name  string
	Facts *structs.Facts

	// Used and Tasks include the task that is being placed. Only a Cost sees them.
	Used  structs.Resources
	Tasks int
}

// variable is a name that an expression can read, with one way to get its value. Labels have none.
type variable struct {
	name   string
	text   func(*Input) string
	number func(*Input) float64
	flag   func(*Input) bool
}

var labelsVariable = &variable{name: "labels"}

var machineVariables = []*variable{
	labelsVariable,
	{name: "name", text: func(in *Input) string { return in.Name }},
	{name: "type", text: func(in *Input) string { return in.Facts.Type }},

	{name: "region", text: func(in *Input) string { return in.Facts.Topology.Region }},
	{name: "datacenter", text: func(in *Input) string { return in.Facts.Topology.Datacenter }},
	{name: "msb", text: func(in *Input) string { return in.Facts.Topology.MSB }},
	{name: "row", text: func(in *Input) string { return in.Facts.Topology.Row }},
	{name: "rack", text: func(in *Input) string { return in.Facts.Topology.Rack }},

	{name: "arch", text: func(in *Input) string { return in.Facts.Arch }},
	{name: "kernel", text: func(in *Input) string { return in.Facts.Kernel }},
	{name: "cpu_model", text: func(in *Input) string { return in.Facts.CPUModel }},
	{name: "gpu_model", text: firstGPUModel},
	{name: "cgroups", text: func(in *Input) string { return in.Facts.Cgroups }},
	{name: "version", text: func(in *Input) string { return in.Facts.Version }},
	{name: "root", flag: func(in *Input) bool { return in.Facts.Root }},

	{name: "cpu", number: func(in *Input) float64 { return cores(in.Facts.Capacity.CPU) }},
	{name: "memory", number: func(in *Input) float64 { return float64(in.Facts.Capacity.Memory) }},
	{name: "gpu", number: func(in *Input) float64 { return devices(in.Facts.Capacity.GPU) }},

	unit("MiB", structs.MiB), unit("GiB", structs.GiB), unit("TiB", structs.TiB),
	unit("MB", 1e6), unit("GB", 1e9), unit("TB", 1e12),
}

var costVariables = slices.Concat(machineVariables, []*variable{
	{name: "free_cpu", number: func(in *Input) float64 { return cores(in.Facts.Capacity.CPU - in.Used.CPU) }},
	{name: "free_memory", number: func(in *Input) float64 { return float64(in.Facts.Capacity.Memory - in.Used.Memory) }},
	{name: "free_gpu", number: func(in *Input) float64 { return devices(in.Facts.Capacity.GPU - in.Used.GPU) }},
	{name: "tasks", number: func(in *Input) float64 { return float64(in.Tasks) }},
})

func cores(cpu structs.CPU) float64   { return float64(cpu) / float64(structs.Core) }
func devices(gpu structs.GPU) float64 { return float64(gpu) / float64(structs.WholeGPU) }

func unit(name string, size structs.Bytes) *variable {
	return &variable{name: name, number: func(*Input) float64 { return float64(size) }}
}

func firstGPUModel(in *Input) string {
	if len(in.Facts.GPUs) == 0 {
		return ""
	}
	return in.Facts.GPUs[0].Model
}

func (p *Program) environment(input *Input) map[string]any {
	values := make(map[string]any, len(p.reads))
	for _, v := range p.reads {
		switch {
		case v.text != nil:
			values[v.name] = v.text(input)
		case v.number != nil:
			values[v.name] = v.number(input)
		case v.flag != nil:
			values[v.name] = v.flag(input)
		default:
			values[v.name] = input.Facts.Labels
		}
	}
	return values
}

// appendKey writes all that the program reads of the input, so that equal keys give equal results.
func (p *Program) appendKey(key []byte, input *Input) []byte {
	for _, v := range p.reads {
		switch {
		case v.text != nil:
			key = appendText(key, v.text(input))
		case v.number != nil:
			key = binary.BigEndian.AppendUint64(key, math.Float64bits(v.number(input)))
		case v.flag != nil:
			key = appendFlag(key, v.flag(input))
		}
	}

	if p.allLabels {
		return fmt.Appendf(key, "%q", input.Facts.Labels) // fmt sorts the keys of a map.
	}
	for _, name := range p.labels {
		value, set := input.Facts.Labels[name]
		key = appendText(appendFlag(key, set), value)
	}
	return key
}

func appendText(key []byte, text string) []byte {
	return append(binary.AppendUvarint(key, uint64(len(text))), text...)
}

func appendFlag(key []byte, flag bool) []byte {
	if flag {
		return append(key, 1)
	}
	return append(key, 0)
}
