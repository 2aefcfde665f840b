package allocator

// TakeSpares claims free machines for no task, within the promise, until so many are on their way. It leaves
// those that others wait for, and reports whether it found enough. Ids are hashes, so the first are a fair sample.
func (a *Allocator) TakeSpares(count int, others Waiters) bool {
	if a.headroom == nil {
		return false
	}
	for id := range a.pool.arriving {
		if machine := a.Root.Machines.Get(id); machine != nil && machine.Owner == a.Owner.Name {
			count--
		}
	}

	for record := range a.Root.Machines.Free() {
		if count <= 0 || !a.headroom.OpenIn("") {
			break
		}

		_, taken := a.pool.taken[record.ID]
		_, suits := offered(record, a.headroom.Profile)
		if suits && !taken && a.headroom.Admits(record.Facts) && a.Owner.Machine(record.ID) == nil && !others.Want(record) {
			a.claimFree(a.Root.Ticket(record.ID), record.Facts, false)
			count--
		}
	}
	return count <= 0
}
