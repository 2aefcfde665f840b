package simtest

var markLeasedReplaced = newMark("a leased task is given up on a machine that is cut off")

// watchLeases checks that a leased task never has two processes, and keeps its placement, and so its machine, while it has one.
func watchLeases(v invariant) {
	v.on.changed.add(func(c *change) {
		for _, held := range c.ended {
			m := v.machine(held.record.Placement.Machine)
			leased := held.job.Version(held.record.Version).Spec.Lease > 0
			v.markIf(leased && m.power.alive() && v.ledger.stays[held.stay].givenUp, markLeasedReplaced)

			for r := range m.processes() {
				if leased && stayOf(r.Key) == held.stay {
					v.fail("%s is given up, and its process still has a lease on %s", held.stay, m.name)
				}
			}
		}
	})

	v.on.started.add(func(started *run) {
		if started.spec.Lease > 0 && v.ledger.of(started).givenUp {
			v.fail("%v starts on %s, after it was given up", started.Key, started.machine.name)
		}
		if v.ledger.of(started).givenUp {
			return // It is of a version from before the job asked for a lease, and its machine is cut off.
		}
		for _, other := range v.processes() {
			if other != started && other.Key.Task == started.Key.Task && other.spec.Lease > 0 {
				v.fail("%v starts on %s while %v has a lease on %s", started.Key, started.machine.name, other.Key, other.machine.name)
			}
		}
	})
}

// watchFencingNumbers checks that each process of a task has a greater number than all before it. Only one
// that a machine starts after it was given up may have a lower one, which is what fences it off.
func watchFencingNumbers(v invariant) {
	greatest := map[jobTask]string{}

	v.on.started.add(func(r *run) {
		past := v.ledger.of(r)
		task := v.ledger.taskOf(r)

		number := r.Key.Run.FencingNumber(r.Holding.Grant.Generation)
		if number <= greatest[task] && !past.givenUp {
			v.fail("%v has the fencing number %s, after %s", r.Key, number, greatest[task])
		}
		greatest[task] = max(greatest[task], number)
	})
}
