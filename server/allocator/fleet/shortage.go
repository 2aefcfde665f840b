package fleet

import (
	"slices"

	"github.com/twine/twine/structs"
)

// shortage says that no machine under a node has both so much cpu and so much memory free. It outlasts
// the search that found it, so that machines which are full cost later jobs nothing.
type shortage struct {
	cpu    structs.CPU
	memory structs.Bytes
	// gains is the count of the node's domain at the time, which is never zero. Any later gain ends the shortage.
	gains uint64
}

func (e *entry) noteGain() {
	for _, d := range e.domains {
		d.gains++
	}
}

func (n *node) isShort(of *shape) bool {
	known := &n.shortage
	return known.gains != 0 && of.cpu >= known.cpu && of.memory >= known.memory && known.gains == n.domain.gains
}

// noteShortage is for a node of the topology in which a search has found nothing, maybe for other reasons than room.
func (n *node) noteShortage(of *shape) {
	if !slices.ContainsFunc(n.children, func(child *node) bool { return !child.isShort(of) }) &&
		!slices.ContainsFunc(n.entries, func(e *entry) bool { return e.freeCPU() >= of.cpu && e.freeMemory >= of.memory }) {
		n.shortage = shortage{cpu: of.cpu, memory: of.memory, gains: n.domain.gains}
	}
}
