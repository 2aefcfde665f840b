package simtest

import (
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

// planWindows schedules and cancels maintenance during the storm, and has machines fail their health checks.
func (w *world) planWindows(storm time.Duration) {
	if w.chance(75) {
		w.users.planChooser(storm)
	}
	for range w.number(1, 4) {
		w.after(w.between(4*time.Second, oneOf(w, 8*time.Second, storm)), func() { w.operate(&root.ScheduleWindow{Request: w.someWindow()}) })
	}
	if w.chance(30) {
		w.after(w.upTo(storm), func() { w.operate(&root.CancelWindow{Number: 1}) })
	}
	if w.chance(30) {
		w.after(w.upTo(storm), w.failChecks)
	}

	w.on.committed.add(func(committed *entry) {
		before, ofRoot := committed.before.(*root.State)
		if ofRoot && w.ledger.pool.LastWindow > before.LastWindow && w.chance(85) {
			w.planWork(w.ledger.pool.Window(w.ledger.pool.LastWindow))
		}
	})
}

// planChooser adds a small job whose controller answers notices, as few of the others do.
func (u *users) planChooser(storm time.Duration) {
	w, id := u.w, structs.JobID{Entitlement: structs.DefaultEntitlement, Name: "store"}
	file := structs.Job{Entitlement: id.Entitlement, Name: id.Name, Type: structs.JobService, Count: new(w.number(2, 5))}
	file.Command, file.Resources = []string{serving}, structs.TaskResources{CPU: structs.Core / 10, Memory: 64 * structs.MiB}
	file.TaskControl = &structs.TaskControl{URL: "http://controller/" + fickle, MaxDelay: structs.Duration(15 * time.Second)}
	file.Update.Deadline, file.Update.StartFirst = structs.Duration(25*time.Second), w.chance(30)

	u.files[id] = []structs.Job{file}
	w.after(w.upTo(2*time.Second), func() { u.run(file) })
	for range w.number(0, 2) {
		w.after(w.between(3*time.Second, storm), func() { u.change(id) })
	}
}

func (w *world) someWindow() structs.ScheduleMaintenanceRequest {
	request := structs.ScheduleMaintenanceRequest{
		After: new(oneOf(w, seconds(0, 3, 3, 8, 15)...)), Duration: oneOf(w, seconds(5, 15, 15, 25, 40)...),
		Lead: new(oneOf(w, seconds(0, 2, 10)...)), Grace: new(oneOf(w, seconds(0, 10, 30, 30)...)),
		Loses: oneOf(w, structs.LosesNetwork, structs.LosesNetwork, structs.LosesPower),
	}

	if all := w.processes(); len(all) > 0 && w.chance(70) {
		request.Names = []string{oneOf(w, all...).machine.name}
	} else {
		request.Topology = oneOf(w, "dc=east", "dc=west", "region="+regions[0])
	}
	return request
}

// planWork takes the power or the network of a window's machines at about its start. The work may overrun.
func (w *world) planWork(window *root.Window) {
	start := window.Spec.Start.Sub(window.Spec.CreatedAt) + w.upTo(oneOf(w, 0, 3*time.Second))
	lasts := window.Spec.Duration.Std() + oneOf(w, -3*time.Second, 0, 0, 20*time.Second)

	w.after(start, func() {
		for _, id := range window.Members {
			switch m := w.machine(id); {
			case w.trouble.healed:
			case window.Spec.Loses == structs.LosesNetwork:
				w.tracef("%s loses its network for %s", m.name, window.Spec.ID)
				w.undoAfter(lasts, w.network.cut(m.links()))
			case m.power.alive():
				m.die()
				w.undoAfter(lasts, m.boot)
			}
		}
	})
}

// failChecks has one machine report a fault, or all. Most such faults pass.
func (w *world) failChecks() {
	faults := []structs.Fault{{Check: "script", Reason: "wrong", Drain: w.chance(70)}}
	for _, m := range oneOf(w, w.machines, []*machine{w.victim()}) {
		w.operate(&root.ReportFaults{Machine: m.id, Faults: faults})
		w.after(w.outage(), func() { w.operate(&root.ReportFaults{Machine: m.id}) })
	}
}
