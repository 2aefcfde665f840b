package guard

import (
	"slices"
	"time"

	"github.com/twine/twine/structs"
)

const (
	// window is the least time over which CPU is measured. It must be short for strainedWindows in a row.
	window          = time.Second
	strainedWindows = 2
	// calmFor is how long the CPU must not have been short before a run is thawed.
	calmFor = 10 * time.Second
	// MaxSuspension is how long a run stays frozen before it is evicted, to try elsewhere.
	MaxSuspension = 5 * time.Minute
)

// guardCPU has no hurry: the weights give the owners the CPU at once. Freezing gives them the caches and the memory bus too.
func (g *Guard) guardCPU(now time.Time, capacity structs.CPU, owners, guests []*watched) {
	passed := now.Sub(g.windowFrom)
	if g.windowFrom.IsZero() || passed < 0 {
		g.windowFrom = now
		return
	}
	if passed < window {
		return
	}

	g.windowFrom = now
	for _, w := range g.runs {
		w.measure(passed)
	}

	spare, awake := capacity, slices.DeleteFunc(slices.Clone(guests), (*watched).rests)
	for _, owner := range owners {
		if spare -= owner.cpu; owner.Exclusive {
			spare -= max(0, owner.Request.CPU-owner.cpu)
		}
	}
	for _, guest := range awake {
		spare -= guest.need()
	}

	if spare < 0 {
		g.strained, g.calmSince = g.strained+1, now
	} else {
		g.strained = 0
	}
	switch {
	case g.strained >= strainedWindows:
		freeze(now, awake, spare)
	case now.Sub(g.calmSince) >= calmFor:
		thaw(guests, spare)
	}

	for _, guest := range guests {
		if !guest.frozenAt.IsZero() && now.Sub(guest.frozenAt) >= MaxSuspension && guest.evicted == "" {
			guest.evict("it had been suspended for " + structs.Duration(MaxSuspension).String())
		}
	}
}

func (w *watched) measure(passed time.Duration) {
	used := max(0, w.CPUTime-w.cpuTimeBefore)
	w.cpu, w.cpuTimeBefore = structs.CPU(float64(structs.Core)*float64(used)/float64(passed)), w.CPUTime
}

// rests reports whether the run takes no CPU, or is about to take none.
func (w *watched) rests() bool { return w.Suspended || !w.frozenAt.IsZero() || w.evicted != "" }

// need leaves out what a run takes beyond its request, which it has only because nobody else wanted that.
func (w *watched) need() structs.CPU { return min(w.cpu, w.Request.CPU) }

func freeze(now time.Time, awake []*watched, spare structs.CPU) {
	for _, guest := range awake {
		if spare < 0 {
			guest.frozenAt, spare = now, spare+guest.need()
		}
	}
}

// thaw begins with the oldest, and wants room for each one's whole request.
func thaw(guests []*watched, spare structs.CPU) {
	for _, guest := range slices.Backward(guests) {
		if !guest.frozenAt.IsZero() && guest.evicted == "" && guest.Request.CPU <= spare {
			guest.frozenAt, spare = time.Time{}, spare-guest.Request.CPU
		}
	}
}
