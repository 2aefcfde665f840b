package slack

// Outcome is what a replay has counted.
type Outcome struct {
	Machines int
	// Started, Suspended and Evicted count opportunistic runs, and OwnersEvicted the guaranteed ones that the guard named.
	Started, Suspended, Evicted, OwnersEvicted int
	// Exhausted counts the steps after which a machine's tasks had more memory than it has, so that a kernel would have killed one.
	Exhausted int
	// Offers counts the changes that the log would hold.
	Offers int

	// Rows counts those of all machines. In Short of them the owners wanted more than the opportunistic tasks were leaving,
	// before the weights or the guard had acted. In Dipped of them they wanted more than those had not been promised.
	Rows          int
	Short, Dipped ByResource

	// These are in core-seconds.
	reserved, guaranteed, reclaimed, lost float64
}

// ByResource is a count for each.
type ByResource struct{ CPU, Memory int }

func (b *ByResource) count(cpu, memory bool) {
	if cpu {
		b.CPU++
	}
	if memory {
		b.Memory++
	}
}

func (o *Outcome) countRow(m *machine) {
	left, used, promised := m.room.Used.Slack().Sub(wanted(m.owners)), wanted(m.guests), m.room.Slack.Reclaimed
	o.Rows++
	o.Short.count(used.CPU > left.CPU, used.Memory > left.Memory)
	o.Dipped.count(promised.CPU > left.CPU, promised.Memory > left.Memory)
}

// Share returns the part of all useful CPU time that ran in reclaimed room. The work that evictions have undone is left out.
func (o *Outcome) Share() float64 {
	return (o.reclaimed - o.lost) / (o.guaranteed + o.reclaimed - o.lost)
}

// Use returns the part of the reserved CPU that the owners used, and that all tasks did.
func (o *Outcome) Use() (before, after float64) {
	return o.guaranteed / o.reserved, (o.guaranteed + o.reclaimed) / o.reserved
}
