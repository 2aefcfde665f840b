package fleet

import (
	"cmp"

	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/expression"
)

type policyKind int

const (
	thrifty policyKind = iota
	packing
	spreading
	written
)

// How many machines are compared for a request. Its tasks share them.
const (
	// narrowLook is enough where the aim is an even load, which a few random choices come close to.
	narrowLook = 64
	// wideLook is for where one machine can be much better than most.
	wideLook = 4096
)

// Policy chooses among machines that are equally good by a job's own rules. The zero
// value is the default. One that has an expression is not safe for concurrent use.
type Policy struct {
	kind    policyKind
	name    string
	program *expression.Program
}

// ParsePolicy reads "default", "pack", "spread" or a cost expression, of which the lowest value wins.
func ParsePolicy(text string) (Policy, error) {
	switch program, err := expression.Policy(text); {
	case err != nil:
		return Policy{}, err
	case program != nil:
		return Policy{kind: written, name: text, program: program}, nil
	case text == expression.PolicyPack:
		return Policy{kind: packing, name: text}, nil
	case text == expression.PolicySpread:
		return Policy{kind: spreading, name: text}, nil
	}
	return Policy{}, nil
}

// String returns what ParsePolicy reads.
func (p Policy) String() string { return cmp.Or(p.name, "default") }

func (p Policy) look(x *Index) int {
	if p.kind == spreading || (p.kind == thrifty && x.withGPUs == 0) {
		return narrowLook
	}
	return wideLook
}

// anyDevice leaves the choice of devices to the fit check's own rule.
const anyDevice = -1

// offer is what a machine would cost, and the device that a share would go to for that.
type offer struct {
	cost   int64
	device int
}

// whole is all of one resource of a machine, in the unit of shares.
const whole = 1 << 20

func reciprocal(capacity int64) int64 { return whole << 40 / max(1, capacity) }

// shares returns amounts, which are within the machine's capacity, as shares of it.
func (e *entry) shares(cpu structs.CPU, memory structs.Bytes) (cpuShare, memoryShare int64) {
	return int64(cpu) * e.perCPU >> 40, int64(memory) * e.perMemory >> 40
}

// offer prices a machine that has room for the task.
func (s *search) offer(e *entry) offer {
	if s.spec.Opportunistic {
		return offer{cost: s.slackCost(e), device: anyDevice}
	}

	switch s.policy.kind {
	case thrifty:
		if e.hasGPUs {
			return s.gpuOffer(e)
		}
		return offer{cost: s.index.mix.hostCost(e, s.shape), device: anyDevice}

	case packing:
		cpu, memory, gpu := e.left(s.shape)
		return offer{cost: cpu + memory + gpu, device: anyDevice}

	case spreading:
		cpu, memory, gpu := e.left(s.shape)
		if s.shape.gpu == 0 {
			gpu = whole
		}
		return offer{cost: whole - min(cpu, memory, gpu), device: anyDevice}

	default:
		used := e.room.Used.Add(s.spec.Resources.Reserved())
		input := expression.Input{Name: e.name, Facts: e.facts, Used: used, Tasks: e.room.Tasks + 1}
		return offer{cost: s.policy.program.Millionths(&input), device: anyDevice}
	}
}

// left returns the shares of the machine that the task would leave free.
func (e *entry) left(task *shape) (cpu, memory, gpu int64) {
	cpu, memory = e.shares(e.freeCPU()-task.cpu, e.freeMemory-task.memory)
	if e.hasGPUs {
		capacity := e.room.Capacity.GPU
		gpu = whole * int64(capacity-e.room.Used.GPU-task.gpu) / max(1, int64(capacity))
	}
	return cpu, memory, gpu
}

// Packs reports whether the policy is "pack", which spreads a job only by its own rules.
func (p Policy) Packs() bool { return p.kind == packing }

// Spreads reports whether the policy is "spread", which wants all machines equally used.
func (p Policy) Spreads() bool { return p.kind == spreading }
