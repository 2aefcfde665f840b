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
	// Count, if set, gives the task's part of the limits back when called with -1, and takes it again with +1.
	Count func(sign int)
}

// Try says which of the request's tasks would find a machine, one after another, and leaves
// the Index as it was. Holdings has an entry for each task. One with a Spec is given back
// just before its task is tried, and is kept if that fits nowhere.
func (x *Index) Try(request *Request, holdings []Holding) []bool {
	s, fits := x.newSearch(request), make([]bool, len(request.Tasks))
	s.look, s.clash = leastLook, nil

	defer x.Rewind(x.Mark())

	failures, exhausted := 0, false
	for i, task := range request.Tasks {
		mark, held, left := len(x.journal), holdings[i], x.entries[task.Leaves]
		if held.Spec != nil && left != nil {
			x.setRoom(left, left.room.Without(held.Spec, held.Ports, held.GPUs))
			held.count(-1)
			s.restartAll()
		} else if exhausted {
			continue
		}

		best := s.choose(task)
		if fits[i], exhausted = best.entry != nil, best.entry == nil; fits[i] {
			s.settle(best, task)
			continue
		}

		x.undo(mark)
		held.count(+1)
		if failures++; failures == maxTrialFailures {
			break
		}
	}
	return fits
}

func (h Holding) count(sign int) {
	if h.Count != nil {
		h.Count(sign)
	}
}

// change is one thing to undo: a machine's room as it was, or a machine that was taken from a pool.
type change struct {
	entry *entry
	room  fit.Room

	pool  *Index
	taken Machine
}

// Mark is a point that an Index can go back to.
type Mark int

// Mark begins to keep track of what is placed and taken. Each Mark is ended by Rewind or Keep, the latest first.
func (x *Index) Mark() Mark {
	x.marks++
	return Mark(len(x.journal))
}

// Rewind undoes all that has been placed, reserved or taken from a pool since the mark.
func (x *Index) Rewind(mark Mark) {
	x.undo(int(mark))
	x.Keep(mark)
}

// Keep ends a mark, and undoes nothing.
func (x *Index) Keep(Mark) {
	if x.marks--; x.marks == 0 {
		x.journal = nil
	}
}

func (x *Index) undo(length int) {
	for _, was := range slices.Backward(x.journal[length:]) {
		if was.pool != nil {
			x.Remove(was.taken.ID)
			was.pool.Set(was.taken)
		} else {
			was.entry.room = was.room
			was.entry.refresh()
		}
	}
	x.journal = x.journal[:length]
}

func (x *Index) note(c change) {
	if x.marks > 0 {
		x.journal = append(x.journal, c)
	}
}

func (x *Index) setRoom(e *entry, room fit.Room) {
	if x.marks > 0 {
		x.note(change{entry: e, room: e.room})
	}
	e.room = room
	e.refresh()
}
