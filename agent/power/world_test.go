package power

import (
	"testing"
	"time"

	"github.com/twine/twine/agent/sensors"
	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/capping"
)

const (
	watt      = structs.Watt
	low, high = 10, 90
)

var (
	testFacts = structs.Facts{
		Capacity: structs.Resources{CPU: 16 * structs.Core},
		Power:    structs.PowerRange{Idle: 100 * watt, Peak: 400 * watt},
	}
	priorities = map[string]int{"e/low": low, "e/high": high}
)

// task is a run that uses what it wants, as far as its limits allow.
type task struct {
	Run

	wants, uses structs.CPU
}

// world is a machine around a core, with a clock of its own.
type world struct {
	t     *testing.T
	now   time.Time
	facts structs.Facts
	core  *core
	tasks []*task

	// sense gives the readings at a load. If it is nil there are no sensors.
	sense     func(load int) sensors.Readings
	cannotCap string
	// order is repeated at each step, unless it is nil.
	order    *peer.PowerOrder
	packages map[string]structs.Watts
	writes   int
}

func newWorld(t *testing.T, facts structs.Facts) *world {
	now := time.Unix(1000, 0)
	return &world{t: t, now: now, facts: facts, core: newCore(now, &facts, peer.PowerOrder{})}
}

func (w *world) add(job string, wants structs.CPU) *task {
	key := supervisor.Key{Task: structs.TaskID{Entitlement: "e", Job: job, Index: len(w.tasks)}}
	added := &task{Run: Run{Key: key, Reserved: structs.Resources{CPU: structs.Core}, StartedAt: w.now}, wants: wants}
	w.tasks = append(w.tasks, added)
	return added
}

func (w *world) command(share structs.Watts, caps ...capping.Cap) {
	w.order = &peer.PowerOrder{Share: share, Caps: caps, Priorities: priorities}
	if w.core.hear(w.now, *w.order); w.core.ready() {
		w.enforce()
	}
}

func (w *world) enforce() {
	wanted := w.core.decide(w.now)
	w.core.noteQuotas(wanted.quotas)
	w.packages, w.writes = wanted.packages, w.writes+len(wanted.quotas)
	for _, quota := range wanted.quotas {
		w.tasks[quota.Key.Task.Index].Cap = quota.CPU
	}
}

// run returns the last report of so many intervals.
func (w *world) run(steps int) peer.PowerReport {
	for range steps {
		w.now = w.now.Add(peer.PowerInterval)
		seen := observation{cannotCap: w.cannotCap, packageLimit: sum(w.packages)}

		var total structs.CPU
		for _, each := range w.tasks {
			each.advance()
			seen.runs, total = append(seen.runs, each.Run), total+each.uses
		}
		if w.sense != nil {
			seen.Readings = w.sense(loadOf(total, w.facts.Capacity.CPU))
		}

		if w.order != nil {
			w.core.hear(w.now, *w.order)
		}
		if w.core.observe(w.now, seen); w.core.ready() {
			w.enforce()
		}
	}
	return w.core.report("")
}

func (t *task) advance() {
	t.uses = t.wants
	for _, limit := range []structs.CPU{t.Cap, t.CPUMax} {
		if limit > 0 {
			t.uses = min(t.uses, limit)
		}
	}
	if t.uses < t.wants {
		t.Throttled += peer.PowerInterval
	}
	t.At += peer.PowerInterval
	t.CPUTime += peer.PowerInterval * time.Duration(t.uses) / time.Duration(structs.Core)
}

func known(watts structs.Watts) sensors.Figure { return sensors.Figure{Watts: watts, Known: true} }

// wantNear allows three in a hundred.
func wantNear[T ~int64](t *testing.T, what string, got, want T) {
	t.Helper()
	if max(got-want, want-got) > want*3/100 {
		t.Errorf("%s is %v, want about %v", what, got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
