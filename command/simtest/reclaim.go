package simtest

import (
	"slices"
	"time"

	"github.com/twine/twine/agent/guard"
	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/reclaim"
	"github.com/twine/twine/server/usage"
	"github.com/twine/twine/structs"
)

// The jobs of these names are opportunistic.
var guestNames = []string{"spare", "crunch"}

// appetite is how much a machine's processes take for now.
type appetite struct {
	// Until these times its guaranteed runs take all the CPU, and other programs all the memory.
	busyUntil, squeezedUntil time.Duration
}

func (u *users) withReclaim(spec *structs.Entitlement) {
	if u.w.reclaim && spec.Parent == "" && u.w.chance(90) {
		spec.Reclaim = &structs.Reclaim{Observe: new(oneOf(u.w, seconds(0, 0, 3)...))}
	}
}

// withOpportunism makes a small job of one that has such a name, and takes off what it may not have.
func (u *users) withOpportunism(file structs.Job) structs.Job {
	if !slices.Contains(guestNames, file.Name) {
		return file
	}
	if file.Type == structs.JobSystem {
		file.Type = structs.JobService
	}

	file.Opportunistic, file.Borrow, file.Gang, file.Lease, file.Volumes, file.Placement = true, false, false, 0, nil, structs.Placement{}
	file.Resources = structs.TaskResources{CPU: max(10, file.Resources.CPU/4), Memory: max(16*structs.MiB, file.Resources.Memory/8)}
	if file.Scheduler = nil; len(file.Ports) > 0 {
		file.Ports = []structs.Port{{Name: "http"}}
	}
	return file
}

// planReclaim adds opportunistic jobs beside the others, strains machines, and suspends any job for a while.
func (w *world) planReclaim(storm time.Duration) {
	u := w.users
	if !u.shared {
		u.terms[structs.DefaultEntitlement] = &structs.Entitlement{Name: structs.DefaultEntitlement}
		u.withReclaim(u.terms[structs.DefaultEntitlement])
		u.apply(structs.DefaultEntitlement)
	}

	for range 3 {
		id := structs.JobID{Entitlement: oneOf(w, u.jobs...).Entitlement, Name: oneOf(w, guestNames...)}
		u.jobs = append(u.jobs, id)
		w.after(w.upTo(storm/3), func() { u.submit(id) })
		w.after(w.between(storm/3, storm), func() { u.change(id) })
	}

	for range w.number(2, 8) {
		w.after(w.between(5*time.Second, storm), w.strain)
	}
	for range w.number(0, 2) {
		id := oneOf(w, u.jobs...)
		w.after(w.between(3*time.Second, storm), func() { u.send(id.Entitlement, &shard.SuspendJob{Job: id}) })
		w.after(w.between(3*time.Second, storm), func() { u.send(id.Entitlement, &shard.SuspendJob{Job: id, Resume: true}) })
	}
	for _, g := range w.shards {
		w.survey(g, &usage.Tracker{}, &reclaim.Surveyor{})
	}
}

func (w *world) strain() {
	guests := slices.DeleteFunc(w.processes(), func(r *run) bool { return !r.spec.Opportunistic })
	if len(guests) == 0 {
		return
	}

	if m := oneOf(w, guests...).machine; w.chance(50) {
		m.busyUntil = w.now + w.between(3*time.Second, 10*time.Second)
	} else {
		m.squeezedUntil = w.now + w.upTo(3*time.Second)
	}
	w.faultSoon()
}

// uses is a fifth of its request, unless its machine is busy.
func (r *run) uses() structs.Slack {
	used := structs.Slack{CPU: r.spec.Resources.CPU / 5, Memory: r.spec.Resources.Memory / 5}
	if r.Suspended {
		used.CPU = 0
	} else if !r.spec.Opportunistic && r.machine.w.now < r.machine.busyUntil {
		used.CPU = r.machine.facts.Capacity.CPU
	}
	return used
}

// survey stands in for the reports of usage and for the loop of a shard's leader. It ends with the storm, and the offers then stay.
func (w *world) survey(g *group, samples *usage.Tracker, surveyor *reclaim.Surveyor) {
	if w.trouble.healed {
		return
	}
	w.after(2*time.Second, func() { w.survey(g, samples, surveyor) })

	s, state, now := oneOf(w, w.servers...), w.ledger.shards[g], epoch.Add(w.now)
	for _, r := range w.processes() {
		sample := peer.RunUsage{TaskRun: peer.TaskRun(r.Key), Used: structs.Usage{CPU: r.uses().CPU, Memory: r.uses().Memory}}
		samples.Hear(state, peer.UsageReport{Machine: r.machine.id, Runs: []peer.RunUsage{sample}}, now)
	}
	for _, command := range surveyor.Survey(state, samples, now) {
		s.tellShard(command.Entitlement, command, func([]byte) {})
	}
}

// patrol is the loop of an agent's guard.
func (a *agent) patrol(core *guard.Guard) {
	m, w := a.machine, a.machine.w
	a.life.after(guard.SlowestLook, func() { a.patrol(core) })

	look := guard.Look{Capacity: m.facts.Capacity.Slack()}
	if w.now < m.squeezedUntil {
		look.Available = new(structs.Bytes(0))
	}
	for r := range m.processes() {
		r.cpuTime += guard.SlowestLook * time.Duration(r.uses().CPU) / time.Duration(structs.Core)
		look.Runs = append(look.Runs, guard.Run{
			Key: r.Key, Request: r.spec.Resources.Slack(), Opportunistic: r.Holding.Opportunistic(),
			Suspended: r.Suspended, CPUTime: r.cpuTime, Memory: r.uses().Memory,
		})
	}

	orders := core.Step(m.clock(), look)
	for _, eviction := range orders.Evict {
		order := reconcile.Stop{Key: eviction.Key, Cause: structs.ExitEvicted, Message: eviction.Message}
		a.call("evict", order.Key, func() { m.supervisor.stop(order) })
	}
	if orders.Changed {
		a.step(reconcile.Pressed{Runs: orders.Suspended})
	}
}

func (s *supervisor) suspend(order reconcile.Suspension) {
	r := s.find(order.Key)
	if r == nil || !r.live || r.order != nil || r.Suspended == order.Suspended {
		return
	}

	s.machine.w.tracef("%s carries out %+v", s.machine.name, order)
	r.Suspended = order.Suspended
	s.machine.w.on.suspended.fire(r)
	s.publish(r)
}

// finishWork ends a program that has run its course, unless it is frozen.
func (r *run) finishWork(code int) {
	if r.live && r.Suspended {
		r.machine.power.after(time.Second, func() { r.finishWork(code) })
	} else {
		r.exit(code)
	}
}
