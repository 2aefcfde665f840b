package allocator

import (
	"cmp"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/shard"
)

// permille is a share in thousandths.
type permille int64

// load returns the used share of the machine's scarcest resource.
func load(room *fit.Room) permille {
	cpu := 1000 * int64(room.Used.CPU) / max(1, int64(room.Capacity.CPU))
	memory := 1000 * int64(room.Used.Memory) / max(1, int64(room.Capacity.Memory))
	return permille(max(cpu, memory))
}

// candidate is a machine that has room for the task at hand.
type candidate struct {
	machine *shard.Machine
	// siblings counts the tasks of the same job.
	siblings int
	load     permille
}

// candidates is a heap with the best machine first.
type candidates []candidate

func (c candidates) Len() int      { return len(c) }
func (c candidates) Swap(i, j int) { c[i], c[j] = c[j], c[i] }

func (c candidates) Less(i, j int) bool {
	a, b := &c[i], &c[j]
	if order := cmp.Or(cmp.Compare(a.siblings, b.siblings), cmp.Compare(a.load, b.load)); order != 0 {
		return order < 0
	}
	return a.machine.ID < b.machine.ID
}

func (c *candidates) Push(value any) {
	added, _ := value.(candidate)
	*c = append(*c, added)
}

func (c *candidates) Pop() any {
	*c = (*c)[:len(*c)-1]
	return nil
}

// runnerUp returns the place of the second-best machine, or of the best if it is alone.
func (c candidates) runnerUp() int {
	if len(c) > 2 && c.Less(2, 1) {
		return 2
	}
	return min(1, len(c)-1)
}
