package slack

import (
	"slices"
	"time"

	"github.com/twine/twine/agent/guard"
	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/command/bench/replay"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/server/reclaim"
	"github.com/twine/twine/structs"
)

type task struct {
	key         reconcile.Key
	spec        structs.TaskSpec
	cpu, memory replay.Series

	wants   structs.Slack
	frozen  bool
	cpuTime time.Duration
	// progress is how much of its BatchWork an opportunistic task has done.
	progress time.Duration
}

// machine has only what its owners reserve: what is left over from the packing is withheld, so that all other work is in reclaimed room.
type machine struct {
	id    string
	facts *structs.Facts
	room  fit.Room
	blind bool

	owners, guests []*task
	guard          guard.Guard
	estimator      reclaim.Estimator
	offeredAt      time.Time
}

func newMachine(id string, capacity structs.Resources, blind bool) *machine {
	m := &machine{id: id, facts: &structs.Facts{Capacity: capacity}, blind: blind}
	m.room.Offer(m.facts)
	return m
}

func (m *machine) described() fleet.Machine {
	return fleet.Machine{ID: m.id, Name: m.id, Facts: m.facts, Room: &m.room}
}

func (m *machine) add(t *task) {
	if m.room = m.room.With(&t.spec, nil, nil); t.spec.Opportunistic {
		m.guests = append(m.guests, t)
	} else {
		m.owners = append(m.owners, t)
	}
}

func (m *machine) remove(t *task) {
	m.room = m.room.Without(&t.spec, nil, nil)
	m.guests = slices.DeleteFunc(m.guests, func(guest *task) bool { return guest == t })
}

// run is one Step. It returns the tasks that were evicted, which start again from nothing.
func (m *machine) run(now time.Time, row int, newRow bool, outcome *Outcome) (evicted []*task) {
	for _, t := range slices.Concat(m.owners, m.guests) {
		t.wants = amountOf(t.cpu[row], t.memory[row])
	}
	if newRow {
		outcome.countRow(m)
	}

	if !m.blind {
		evicted = m.obey(now, outcome)
	}
	if wanted(m.owners).Memory+wanted(m.guests).Memory > m.room.Used.Memory {
		outcome.Exhausted++
	}
	m.shareCPU(outcome)
	return evicted
}

func (m *machine) obey(now time.Time, outcome *Outcome) (evicted []*task) {
	look, byKey := guard.Look{Capacity: m.room.Used.Slack()}, map[reconcile.Key]*task{}
	for _, t := range slices.Concat(m.owners, m.guests) {
		byKey[t.key] = t
		look.Runs = append(look.Runs, guard.Run{
			Key: t.key, Request: t.spec.Resources.Slack(), Opportunistic: t.spec.Opportunistic,
			Suspended: t.frozen, CPUTime: t.cpuTime, Memory: t.wants.Memory,
		})
	}

	orders := m.guard.Step(now, look)
	for _, t := range m.guests {
		frozen := slices.Contains(orders.Suspended, t.key)
		if frozen && !t.frozen {
			outcome.Suspended++
		}
		t.frozen = frozen
	}

	for _, eviction := range orders.Evict {
		t := byKey[eviction.Key]
		if !t.spec.Opportunistic {
			outcome.OwnersEvicted++
			continue
		}

		m.remove(t)
		outcome.Evicted, outcome.lost = outcome.Evicted+1, outcome.lost+t.cpuTime.Seconds()
		t.frozen, t.cpuTime, t.progress, evicted = false, 0, 0, append(evicted, t)
		m.room.Slack.Estimate, m.offeredAt = structs.Slack{}, now
	}
	return evicted
}

// shareCPU is the kernel with its weights: the owners have what they want, and the rest is shared.
func (m *machine) shareCPU(outcome *Outcome) {
	spend := func(t *task, share float64) float64 {
		seconds := share * Step.Seconds() * float64(t.wants.CPU) / float64(structs.Core)
		t.cpuTime += time.Duration(seconds * float64(time.Second))
		return seconds
	}

	for _, t := range m.owners {
		outcome.guaranteed += spend(t, 1)
	}
	outcome.reserved += Step.Seconds() * float64(m.room.Used.CPU) / float64(structs.Core)

	share := min(1, float64(m.room.Used.CPU-wanted(m.owners).CPU)/float64(max(1, wanted(m.guests).CPU)))
	for _, t := range slices.Clone(m.guests) {
		if t.frozen {
			continue
		}
		outcome.reclaimed += spend(t, share)
		if t.progress += time.Duration(share * float64(Step)); t.progress >= BatchWork {
			m.remove(t)
		}
	}
}

func (m *machine) revise(now time.Time, terms *structs.Reclaim, outcome *Outcome) {
	runs := make([]reclaim.Run, len(m.owners))
	for i, t := range m.owners {
		runs[i] = reclaim.Run{ID: t.key.Run, Reserved: t.spec.Resources.Slack(), Used: t.wants, At: now}
	}

	estimate := m.estimator.Estimate(terms, runs)
	if offer, due := reclaim.Revise(m.room.Slack.Estimate, now.Sub(m.offeredAt), estimate, m.room.Used.Slack()); due {
		m.room.Slack.Estimate, m.offeredAt = offer, now
		outcome.Offers++
	}
}

// wanted has no CPU for a task that is frozen.
func wanted(tasks []*task) (sum structs.Slack) {
	for _, t := range tasks {
		if sum.Memory += t.wants.Memory; !t.frozen {
			sum.CPU += t.wants.CPU
		}
	}
	return sum
}
