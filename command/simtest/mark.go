package simtest

import "slices"

// Mark is a rare branch. A run that passes proves little unless the seeds reach them all.
type Mark string

var allMarks []Mark

func newMark(what string) Mark {
	allMarks = append(allMarks, Mark(what))
	return Mark(what)
}

// Marks returns every mark that a run can reach.
func Marks() []Mark { return slices.Sorted(slices.Values(allMarks)) }

func (w *world) markIf(reached bool, mark Mark) {
	if reached {
		w.marks[mark] = true
	}
}

func (w *world) mark(mark Mark) { w.markIf(true, mark) }
