package simtest

import (
	"cmp"
	"slices"
	"time"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// relocationLasts is short, so that some wishes lapse at the gate.
const relocationLasts = structs.Duration(15 * time.Second)

func (w *world) usePower() {
	w.power = true
	for _, m := range w.machines {
		m.facts.Power = structs.PowerRange{Idle: 20 * structs.Watt, Peak: 120 * structs.Watt}
	}
}

func (u *users) withPower(file structs.Job) structs.Job {
	if u.w.power && u.w.chance(80) {
		file.Resources.Power = oneOf[structs.Watts](u.w, 10, 30, 60) * structs.Watt
	}
	return file
}

// planPower sets, changes and removes limits, and stands in for the warden and the rebalancer by wishing tasks anywhere
// and swapping any machines.
// The check of convergence knows no limits, so they go a while after the world has healed.
func (w *world) planPower(storm time.Duration) {
	paths := []string{regions[0], regions[0] + "/east", regions[1], regions[0] + "/west"}
	for i := range w.number(2, 6) {
		w.after(w.upTo(min(storm, time.Duration(1+i*i*3)*time.Second)), func() {
			limit := structs.Watts(w.number(20, 70)*len(w.machines)) * structs.Watt
			domain := structs.PowerDomain{Path: oneOf(w, paths[0], oneOf(w, paths...)), Limit: limit, Overcommit: oneOf(w, 0, 0, 1.5)}
			if w.chance(15) {
				w.operate(&root.ApplyPower{Remove: []string{domain.Path}})
			} else {
				w.operate(&root.ApplyPower{Domains: []structs.PowerDomain{domain}})
			}
		})
	}

	for range w.number(2, 10) {
		w.after(w.between(5*time.Second, storm), func() { w.wishAway(oneOf(w, paths...)) })
	}
	for range w.number(2, 10) {
		w.after(w.between(5*time.Second, storm), w.swapMachines)
	}
	w.after(storm+w.upTo(30*time.Second), w.clearLimits)
}

func (w *world) wishAway(path string) {
	all := w.processes()
	if len(all) == 0 || w.trouble.healed {
		return
	}

	r := oneOf(w, all...)
	wish := oneOf(w,
		shard.Relocation{Cause: structs.CauseRebalance, To: oneOf(w, w.machines...).id},
		shard.Relocation{Cause: structs.CausePower, OutOf: path}, shard.Relocation{Cause: structs.CauseOverload, OutOf: path})
	job := cmp.Or(w.ledger.state.Entitlement(r.Key.Task.Entitlement), nobody).Job(r.Key.Task.Job)
	if job == nil || typeOf(job) == structs.JobSystem || newestOf(job).Gang || len(r.volumes) > 0 || wish.To == r.machine.id {
		return
	}

	tasks := []shard.Relocating{{Task: r.Key.Task, Placement: r.Key.Run.Placement, Relocation: wish}}
	oneOf(w, w.servers...).tellShard(r.Key.Task.Entitlement, &shard.Relocate{Tasks: tasks, Lasts: relocationLasts}, func([]byte) {})
	w.faultSoon()
}

func (w *world) swapMachines() {
	all := slices.Collect(w.ledger.pool.Machines.All())
	owned := slices.DeleteFunc(slices.Clone(all), func(m *broker.Machine) bool { return m.Owner == "" || m.Loan })
	if len(owned) == 0 || w.trouble.healed {
		return
	}

	gives := oneOf(w, owned...)
	gets := oneOf(w, all...)
	if others := slices.DeleteFunc(owned, func(m *broker.Machine) bool { return m.Owner == gives.Owner }); len(others) > 0 && w.chance(75) {
		gets = oneOf(w, others...)
	}
	w.tellRoot(&root.SwapMachines{Entitlement: gives.Owner, Gives: root.TicketOf(gives), Gets: root.TicketOf(gets)})
	w.faultSoon()
}

func (w *world) clearLimits() {
	limits := slices.Collect(w.ledger.pool.Machines.Grid.Limits.Values())
	if w.power = len(limits) > 0 || !w.root.working(); len(limits) > 0 {
		w.tellRoot(&root.ApplyPower{Remove: []string{limits[0].Path}})
	}
	if w.power {
		w.after(2*time.Second, w.clearLimits)
	}
}
