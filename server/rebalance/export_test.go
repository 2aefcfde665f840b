package rebalance

// EmptyWithin is Make for the last goal alone, with a bound of its own.
func EmptyWithin(scene Scene, steps int) Plan {
	p := newPlanner(scene)
	p.pursue(p.emptyMachines, steps)
	return p.plan()
}
