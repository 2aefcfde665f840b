// Package guard decides which opportunistic runs are frozen or killed, so that the machine's other runs
// get all that they have reserved. It is a pure core. It must not know of servers or offers: it goes
// only by what is used now, so it is right even when those are away or wrong.
package guard

import (
	"cmp"
	"slices"
	"time"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/structs"
)

// The bounds of the wait between two looks.
const (
	FastestLook = 100 * time.Millisecond
	SlowestLook = time.Second
)

// Look is how a machine stands.
type Look struct {
	// Capacity is what its runs may use together.
	Capacity structs.Slack
	// Available is the memory that the kernel could still give out, which other programs take from too. It may be nil.
	Available *structs.Bytes
	// Runs are all that have not ended, in any order.
	Runs []Run
}

// Run is one run, with what it uses. One that cannot be measured uses nothing.
type Run struct {
	Key           reconcile.Key
	Request       structs.Slack
	Opportunistic bool
	// Exclusive says that no other run gets the CPU which it leaves.
	Exclusive bool
	// Suspended says that it is frozen, at anyone's wish.
	Suspended bool

	// CPUTime is a running total.
	CPUTime time.Duration
	Memory  structs.Bytes
}

// Orders answer a Look. They name only opportunistic runs.
type Orders struct {
	// Evict are to be killed at once. One that is still there at the next look is named again.
	Evict []Eviction
	// Suspended are all that are to be frozen, and Changed says that those are not the same as before.
	Suspended []reconcile.Key
	Changed   bool
	// Next is how long the next look may wait.
	Next time.Duration
}

// Eviction is a run to kill, and a sentence that says why.
type Eviction struct {
	Key     reconcile.Key
	Message string
}

// Guard watches one machine. The zero value is ready.
type Guard struct {
	runs map[reconcile.Key]*watched
	// windowFrom is when the present measurement of CPU began.
	windowFrom time.Time
	// strained counts the windows in a row in which the CPU was short, and calmSince is when the last of them ended.
	strained  int
	calmSince time.Time
	frozen    []reconcile.Key
}

type watched struct {
	Run

	// grown is its gain of memory since the last look.
	grown structs.Bytes
	// cpu is its use in the last window, and cpuTimeBefore its total when that ended.
	cpu           structs.CPU
	cpuTimeBefore time.Duration

	// frozenAt is set while the guard wants it frozen.
	frozenAt time.Time
	// evicted is why it was, and freeing what it had then.
	evicted string
	freeing structs.Bytes
}

// Step takes a look, and says what to do.
func (g *Guard) Step(now time.Time, look Look) Orders {
	owners, guests := g.takeIn(look.Runs)
	orders := Orders{Next: guardMemory(look, owners, guests)}
	g.guardCPU(now, look.Capacity.CPU, owners, guests)

	for _, guest := range guests {
		if guest.evicted != "" {
			orders.Evict = append(orders.Evict, Eviction{Key: guest.Key, Message: guest.evicted})
		}
		if !guest.frozenAt.IsZero() {
			orders.Suspended = append(orders.Suspended, guest.Key)
		}
	}
	orders.Changed, g.frozen = !slices.Equal(orders.Suspended, g.frozen), orders.Suspended
	return orders
}

// takeIn returns the guaranteed runs and the opportunistic ones. Of those the newest comes first, since it has the least work to lose.
func (g *Guard) takeIn(runs []Run) (owners, guests []*watched) {
	known := g.runs
	g.runs = make(map[reconcile.Key]*watched, len(runs))

	for _, run := range runs {
		w := known[run.Key]
		if w == nil {
			w = &watched{Run: run, cpuTimeBefore: run.CPUTime}
		}
		w.Run, w.grown = run, max(0, run.Memory-w.Memory)
		g.runs[run.Key] = w
	}

	for _, w := range g.runs {
		if w.Opportunistic {
			guests = append(guests, w)
		} else {
			owners = append(owners, w)
		}
	}
	slices.SortFunc(guests, func(a, b *watched) int { return cmp.Or(b.Key.Run.Compare(a.Key.Run), a.Key.Compare(b.Key)) })
	return owners, guests
}

func (w *watched) evict(why string) { w.evicted, w.freeing = "was evicted, since "+why, w.Memory }
