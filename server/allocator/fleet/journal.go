package fleet

import (
	"slices"

	"github.com/twine/twine/fsm/fit"
)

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
