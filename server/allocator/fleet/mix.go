package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/twine/twine/structs"
)

const (
	// maxShapes bounds the shapes that are counted, and maxSeen the tasks. Past either, old ones fade.
	maxShapes = 2048
	maxSeen   = 1 << 20

	// How many shapes stand for the tasks that use a GPU, and for all tasks.
	gpuShapes  = 48
	hostShapes = 6

	// fullWeight is the sum of the weights in a list of shapes.
	fullWeight = 1 << 16
)

// shape is what like tasks ask for.
type shape struct {
	shapeKey

	// wants has only the models.
	wants structs.TaskResources
	seen  int64
}

type shapeKey struct {
	cpu    structs.CPU
	memory structs.Bytes
	gpu    structs.GPU
	models string
}

func (k shapeKey) compare(other shapeKey) int {
	return cmp.Or(cmp.Compare(k.gpu, other.gpu), cmp.Compare(k.cpu, other.cpu),
		cmp.Compare(k.memory, other.memory), cmp.Compare(k.models, other.models))
}

type weighted struct {
	*shape

	weight int64
}

// mix is the tasks that have been placed so far, which the default policy takes as its forecast.
type mix struct {
	shapes map[shapeKey]*shape
	// fresh is the part of seen that the forecast does not reflect yet.
	seen, fresh int64

	// epoch rises with each new forecast. Scores hold for one epoch.
	epoch uint64
	host  hostForecast
	gpu   gpuForecast
}

func (m *mix) shapeOf(resources *structs.TaskResources) *shape {
	key := shapeKey{resources.CPU, resources.Memory, resources.GPU, strings.Join(resources.GPUModels, "|")}
	if known := m.shapes[key]; known != nil {
		return known
	}

	if m.shapes == nil {
		m.shapes = map[shapeKey]*shape{}
	}
	if len(m.shapes) == maxShapes {
		m.fade()
	}
	m.shapes[key] = &shape{shapeKey: key, wants: structs.TaskResources{GPUModels: resources.GPUModels}}
	return m.shapes[key]
}

func (m *mix) count(s *shape, tasks int) {
	s.seen += int64(tasks)
	m.seen += int64(tasks)
	m.fresh += int64(tasks)
	if m.seen > maxSeen {
		m.fade()
	}
}

// fade halves every count, and makes room for new shapes.
func (m *mix) fade() {
	m.seen = 0
	for rank, s := range m.ranked() {
		if s.seen /= 2; rank >= maxShapes/2 {
			delete(m.shapes, s.shapeKey)
		} else {
			m.seen += s.seen
		}
	}
}

// ranked returns the shapes, the commonest first.
func (m *mix) ranked() []*shape {
	return slices.SortedFunc(maps.Values(m.shapes), func(a, b *shape) int {
		if a.seen != b.seen {
			return cmp.Compare(b.seen, a.seen)
		}
		return a.compare(b.shapeKey)
	})
}

// refreshIfDue makes a new forecast once a sixteenth of the tasks are new, so that scores last.
func (m *mix) refreshIfDue() {
	if m.fresh*16 <= m.seen {
		return
	}

	seen := slices.DeleteFunc(m.ranked(), func(s *shape) bool { return s.seen == 0 })
	m.host, m.gpu = newHostForecast(seen), newGPUForecast(seen)
	m.fresh = 0
	m.epoch++
}

// weigh gives shapes weights in proportion to a measure, which is above zero.
func weigh(shapes []*shape, measure func(*shape) int64) []weighted {
	var total int64
	for _, s := range shapes {
		total += measure(s)
	}

	list := make([]weighted, len(shapes))
	for i, s := range shapes {
		list[i] = weighted{shape: s, weight: fullWeight * measure(s) / total}
	}
	return list
}

func mebibytes(memory structs.Bytes) int64 { return int64(memory >> 20) }
