package promise

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"

	"github.com/twine/twine/structs"
)

// maxClasses is how many kinds of machine are told apart exactly. Detected sizes differ a little
// from machine to machine, so past it they are rounded down, in the end by up to an eighth.
const maxClasses = 4096

// Fleet counts the machines that are up. The zero value has none.
type Fleet struct {
	counts map[cell]int64
	size   int
}

// cell is the like machines of one MSB.
type cell struct {
	kind
	msb string
}

// kind is all that a promise can tell of a machine.
type kind struct {
	region, datacenter, machineType string
	cpu, memory, gpu                int64
}

// Add counts one machine.
func (f *Fleet) Add(place structs.Topology, machineType string, capacity structs.Resources) {
	if f.counts == nil {
		f.counts = map[cell]int64{}
	}
	like := kind{place.Region, place.Datacenter, machineType, int64(capacity.CPU), int64(capacity.Memory), int64(capacity.GPU)}
	f.counts[cell{like, place.MSB}]++
	f.size++
}

func (k kind) compare(other kind) int {
	return cmp.Or(cmp.Compare(k.region, other.region), cmp.Compare(k.datacenter, other.datacenter),
		cmp.Compare(k.machineType, other.machineType),
		cmp.Compare(k.cpu, other.cpu), cmp.Compare(k.memory, other.memory), cmp.Compare(k.gpu, other.gpu))
}

// rounded keeps so many leading bits of the cpu and the memory.
func (k kind) rounded(precision int) kind {
	for _, size := range []*int64{&k.cpu, &k.memory} {
		dropped := max(bits.Len64(uint64(*size))-precision, 0)
		*size = *size >> dropped << dropped
	}
	return k
}

// Domain is a region, a datacenter or an MSB.
type Domain struct {
	Level structs.Level
	// Path is such as "us-east/dc1/msb1".
	Path string
}

// The levels of a Domain.
const (
	LevelRegion     structs.Level = "region"
	LevelDatacenter structs.Level = "datacenter"
	LevelMSB        structs.Level = "msb"
)

// DomainsOf returns the domains that a place is in, the widest first.
func DomainsOf(place structs.Topology) [3]Domain {
	datacenter := place.Region + "/" + place.Datacenter
	return [3]Domain{{LevelRegion, place.Region}, {LevelDatacenter, datacenter}, {LevelMSB, datacenter + "/" + place.MSB}}
}

// layout is a fleet with its kinds numbered, in a fixed order. The machines of a kind are a class.
type layout struct {
	kinds  []kind
	counts []int64
	size   int
	// domains has, for each, how many machines of which classes are in it.
	domains map[Domain]map[int]int64
}

func (f *Fleet) layout() *layout {
	var numbers map[kind]int
	var precision int
	for _, precision = range []int{64, 10, 7, 4} {
		numbers = map[kind]int{}
		for cell := range f.counts {
			numbers[cell.rounded(precision)] = 0
		}
		if len(numbers) <= maxClasses {
			break
		}
	}

	l := &layout{
		kinds: slices.SortedFunc(maps.Keys(numbers), kind.compare), counts: make([]int64, len(numbers)),
		size: f.size, domains: map[Domain]map[int]int64{},
	}
	for class, like := range l.kinds {
		numbers[like] = class
	}

	for cell, count := range f.counts {
		class := numbers[cell.rounded(precision)]
		l.counts[class] += count
		for _, domain := range DomainsOf(structs.Topology{Region: cell.region, Datacenter: cell.datacenter, MSB: cell.msb}) {
			if l.domains[domain] == nil {
				l.domains[domain] = map[int]int64{}
			}
			l.domains[domain][class] += count
		}
	}
	return l
}

func (l *layout) domainsAt(levels ...structs.Level) []Domain {
	var found []Domain
	for domain := range l.domains {
		if slices.Contains(levels, domain.Level) {
			found = append(found, domain)
		}
	}
	slices.SortFunc(found, func(a, b Domain) int { return cmp.Compare(a.Path, b.Path) })
	return found
}
