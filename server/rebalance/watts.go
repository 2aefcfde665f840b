package rebalance

import (
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

// wattBooks are root's power books. Those cannot take an entry back, so an attempt that makes one works on a copy.
type wattBooks struct {
	// books is nil where there is no pool.
	books *root.PowerBooks
	// shared says that an attempt may go back to the books as they are.
	shared  bool
	entries int
}

// reserved returns what the machine's tasks reserve with one more, which may be nil, and whether any limit cares.
func (m *machine) reserved(more *structs.TaskSpec) (structs.Watts, bool) {
	if m.power == nil {
		return 0, false
	}
	return m.reserving.Watts(&m.power.Model, m.Facts, more), true
}

func (p *planner) hasWatts(m *machine, spec *structs.TaskSpec) bool {
	reserved, limited := m.reserved(spec)
	if !limited {
		return true
	}
	p.steps -= stepsToPrice
	return !m.power.Provisional && p.watts.books.Short(m.ID, reserved) == nil
}

func (p *planner) enterWatts(m *machine) {
	reserved, limited := m.reserved(nil)
	if !limited {
		return
	}

	w := &p.watts
	if w.shared {
		w.books, w.shared = w.books.Copy(), false
		p.steps -= w.entries
	}
	w.books.Enter(m.ID, reserved)
	w.entries++
}
