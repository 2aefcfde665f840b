package simtest

import "github.com/twine/twine/structs"

// watchOverbooking checks that neither placements nor processes take more than a machine has, or one port twice.
func watchOverbooking(v invariant) {
	v.on.changed.add(func(c *change) {
		for _, held := range c.begun {
			machine := c.after.Machine(held.record.Placement.Machine)
			total := loadOn(c.after, machine.ID, nil)

			if excess := total.excess(machine.Facts.Capacity); excess != "" {
				v.fail("with %s on %s, %s", held.stay, machine.Name, excess)
			}
			closed := isDown(machine) || isDeparting(c.before.Machine(machine.ID))
			if closed || held.spec().User != "" && !machine.Facts.Root || !hasItsGPUs(held) {
				v.fail("%s is on %s, which cannot run it", held.stay, machine.Name)
			}
		}
	})

	v.on.started.add(func(started *run) {
		var total load
		for r := range started.machine.processes() {
			total.add(r.spec, r.ports, r.Holding.GPUs)
		}
		if excess := total.excess(started.machine.facts.Capacity); excess != "" {
			v.fail("with the process of %v on %s, %s", started.Key, started.machine.name, excess)
		}
	})
}

func hasItsGPUs(held holder) bool {
	lacking := held.spec().Resources.GPU
	for _, number := range held.record.Placement.GPUs {
		if suits(held.machine().Facts.GPUs[number], held.spec()) {
			lacking -= min(lacking, structs.WholeGPU)
		}
	}
	return lacking == 0
}
