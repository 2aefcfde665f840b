package simtest

import (
	"fmt"

	"github.com/twine/twine/structs"
)

var (
	markExclusiveStarted = newMark("a task starts on exclusive cores beside another task")
	markCoreRoundedUp    = newMark("an exclusive task holds a thread that it did not ask for")
	markCoresAllTaken    = newMark("several tasks hold all of a machine's exclusive cores")
)

// useInterference lets most of the run's machines give exclusive cores, and has its jobs ask for them and state their traits.
func (w *world) useInterference() {
	w.interference = true
	for _, m := range w.machines {
		cpus, threads := int(m.facts.Capacity.CPU/structs.Core), oneOf(w, 1, 1, 2)
		if count := cpus/threads - 1; count > 0 && w.chance(85) {
			m.facts.ExclusiveCores = structs.ExclusiveCores{Count: count, Threads: threads}
		}
	}
}

func (u *users) withInterference(file structs.Job) structs.Job {
	w := u.w
	if !w.interference || file.Type == structs.JobSystem {
		return file
	}

	if w.chance(35) {
		file.Resources.CPU, file.Resources.Exclusive = structs.Core*oneOf[structs.CPU](w, 1, 1, 1, 2), true
	}
	heavy := &structs.Interference{HeavyOn: []structs.SharedResource{oneOf(w, structs.SharedResources...)}}
	file.Interference = oneOf(w, nil, heavy, &structs.Interference{LatencySensitive: true})
	return file
}

// cores returns how many physical cores the load's exclusive tasks have, and the CPU of the threads there that they did not ask for.
func (l *load) cores(facts *structs.Facts) (cores int, idle structs.CPU) {
	for _, cpu := range l.exclusive {
		for ; cpu > 0; cpu -= structs.CPU(max(1, facts.ExclusiveCores.Threads)) * structs.Core {
			cores++
		}
		idle -= cpu
	}
	return cores, idle
}

// crowdedCores says why some task could not have the cores or the share that it was promised, or is empty.
func (l *load) crowdedCores(facts *structs.Facts) string {
	switch cores, idle := l.cores(facts); {
	case cores > facts.ExclusiveCores.Count:
		return fmt.Sprintf("%d exclusive cores are taken, of %d", cores, facts.ExclusiveCores.Count)
	case idle > 0 && l.used.CPU+idle > facts.Capacity.CPU:
		return fmt.Sprintf("tasks count on %s of idle threads in others' exclusive cores", l.used.CPU+idle-facts.Capacity.CPU)
	}
	return ""
}

// watchExclusiveCores checks that neither placements nor processes would have to share a core that is one task's alone.
func watchExclusiveCores(v invariant) {
	v.on.changed.add(func(c *change) {
		for _, held := range c.begun {
			machine := c.after.Machine(held.record.Placement.Machine)
			total := loadOn(c.after, machine.ID, nil)
			if fault := total.crowdedCores(machine.Facts); fault != "" {
				v.fail("with %s on %s, %s", held.stay, machine.Name, fault)
			}
		}
	})

	v.on.started.add(func(started *run) {
		var total load
		processes, facts := 0, &started.machine.facts
		for r := range started.machine.processes() {
			total.add(r.spec, nil, nil)
			processes++
		}
		if fault := total.crowdedCores(facts); fault != "" {
			v.fail("with the process of %v on %s, %s", started.Key, started.machine.name, fault)
		}

		cores, idle := total.cores(facts)
		v.markIf(started.spec.Resources.Exclusive && processes > 1, markExclusiveStarted)
		v.markIf(idle > 0, markCoreRoundedUp)
		v.markIf(len(total.exclusive) > 1 && cores == facts.ExclusiveCores.Count, markCoresAllTaken)
	})
}
