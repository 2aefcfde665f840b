package fleet

import (
	"slices"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// maxTrialFailures ends a trial, because each task that fits nowhere may cost a look at every machine.
const maxTrialFailures = 64

// Holding is what a task holds on the machine that it leaves.
type Holding struct {
	Spec        *structs.TaskSpec
	Ports, GPUs []int
}

// Try says which of the request's tasks would find a machine, one after another, and leaves
// the Index as it was. Holdings has an entry for each task. One with a Spec is given back
// just before its task is tried, and is kept if that fits nowhere.
func (x *Index) Try(request *Request, holdings []Holding) []bool {
	s, fits := x.newSearch(request), make([]bool, len(request.Tasks))
	s.look = leastLook

	var undo journal
	defer undo.rewind(0)

	failures, exhausted := 0, false
	for i, task := range request.Tasks {
		mark, held, left := len(undo), holdings[i], x.entries[task.Leaves]
		if held.Spec != nil && left != nil {
			undo.note(left)
			left.room = left.room.Without(held.Spec, held.Ports, held.GPUs)
			left.refresh()
			s.restart()
		} else if exhausted {
			continue
		}

		best := s.choose(task)
		if fits[i], exhausted = best.entry != nil, best.entry == nil; fits[i] {
			undo.note(best.entry)
			best.entry.take(request.Spec, task.Seed, best.device)
			s.count(best.entry, 1, 1)
			continue
		}

		undo.rewind(mark)
		if failures++; failures == maxTrialFailures {
			break
		}
	}
	return fits
}

// journal has the rooms of machines as they were before each change.
type journal []before

type before struct {
	entry *entry
	room  fit.Room
}

func (j *journal) note(e *entry) { *j = append(*j, before{entry: e, room: e.room}) }

func (j *journal) rewind(length int) {
	for _, was := range slices.Backward((*j)[length:]) {
		was.entry.room = was.room
		was.entry.refresh()
	}
	*j = (*j)[:length]
}
