package promise

import (
	"strconv"

	"github.com/twine/twine/structs"
)

// resource is a thing that a quota can count.
type resource int

const (
	machines resource = iota
	rru
	cpu
	memory
	gpu
	resources
)

// sizes are the resources that tasks reserve.
var sizes = []resource{cpu, memory, gpu}

// vector is so much of each resource.
type vector [resources]int64

// unbounded stands for the bound of a resource that a quota does not state.
const unbounded = -1

// boundsOf takes a quota that states watts alone to promise the cores that would draw them.
func boundsOf(quota *structs.Quota) vector {
	bounds := vector{bound(quota.Machines), bound(quota.RRU), bound(quota.CPU), bound(quota.Memory), bound(quota.GPU)}
	if quota.Power != nil && bounds == (vector{unbounded, unbounded, unbounded, unbounded, unbounded}) {
		bounds[cpu] = int64(*quota.Power) * int64(structs.Core) / int64(structs.WattsPerCore)
	}
	return bounds
}

func bound[T ~int | ~int64](stated *T) int64 {
	if stated == nil {
		return unbounded
	}
	return int64(*stated)
}

func countsMachines(quota *structs.Quota) bool { return quota.Machines != nil || quota.RRU != nil }

func (v vector) amount() structs.Amount {
	return structs.Amount{
		Machines: int(v[machines]), RRU: structs.RRU(v[rru]),
		CPU: structs.CPU(v[cpu]), Memory: structs.Bytes(v[memory]), GPU: structs.GPU(v[gpu]),
	}
}

// format returns so much of the resource with its name, such as "3 machines" or "1.5 cpu".
func (r resource) format(n int64) string {
	switch {
	case r == rru:
		return structs.RRU(n).String() + " rru"
	case r == cpu:
		return structs.CPU(n).String() + " cpu"
	case r == memory:
		return structs.Bytes(n).String() + " of memory"
	case r == gpu:
		return structs.GPU(n).String() + " gpu"
	case n == 1:
		return "1 machine"
	}
	return strconv.FormatInt(n, 10) + " machines"
}

// ceiling is above any one quota. Sums stop at it, so that they cannot overflow.
const ceiling = 1 << 61

func plus(a, b int64) int64 { return min(a+b, ceiling) }

func times(each, n int64) int64 {
	if n > 0 && each > ceiling/n {
		return ceiling
	}
	return each * n
}
