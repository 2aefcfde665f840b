package simtest

import (
	"slices"
	"time"
)

// someProcesses returns one process or, less often, a good part of all.
func (w *world) someProcesses() []*run {
	all := w.processes()
	if len(all) > 0 && w.chance(70) {
		return []*run{oneOf(w, all...)}
	}
	return slices.DeleteFunc(all, func(*run) bool { return w.chance(50) })
}

func killProcess(w *world) {
	for _, r := range w.someProcesses() {
		r.exit(oneOf(w, 1, 137))
	}
}

// sickenProcess has checks fail for a while.
func sickenProcess(w *world) {
	for _, r := range w.someProcesses() {
		r.wellAt = w.now + w.outage()
	}
}

// wedgeProcess leaves a process stuck in the kernel, where no signal ends it.
func wedgeProcess(w *world) {
	for _, r := range w.someProcesses() {
		r.stuckUntil = w.now + w.outage()
	}
}

func failStarts(w *world) {
	s := &w.victim().supervisor
	s.failingStarts += w.number(1, 4)
	w.undoAfter(time.Minute, func() { s.failingStarts = 0 })
}
