package delegation

import (
	"maps"
	"slices"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/structs"
)

func (p *copying) copyMachines() {
	if p.allMachines {
		for record := range p.Pool.Machines.All() {
			p.staleMachines[record.ID] = true
		}
	}

	// Those that go come first, since another may have taken the name.
	var lines []structs.SchedulerUpdate
	for _, id := range slices.Sorted(maps.Keys(p.staleMachines)) {
		p.noteHome(id)
		last, sent := p.machines[id]
		row, visible := p.describe(p.Pool.Machines.Get(id))
		if sent && (!visible || row.Name != last.Name) {
			p.send(structs.SchedulerUpdate{MachineGone: last.Name})
			delete(p.machines, id)
			last = structs.SchedulerMachine{}
		}
		if !visible || row == last {
			continue
		}

		if p.machines[id] = row; row.Facts == last.Facts {
			row.Facts = nil
		}
		lines = append(lines, structs.SchedulerUpdate{Machine: &row})
	}

	for _, line := range lines {
		p.send(line)
	}
	p.staleMachines, p.allMachines = map[string]bool{}, false
}

// home is what the row of a task says of its machine. On one that is lent, every task is borrowed.
type home struct {
	name string
	lent bool
}

func (p *copying) noteHome(id string) {
	before, known := p.homes[id]
	delete(p.homes, id)

	record := p.Pool.Machines.Get(id)
	if record == nil || record.Owner == "" || p.entitlement(record.Owner) == nil || p.entitlement(record.Owner).Machine(id) == nil {
		return
	}

	holder := p.entitlement(record.Owner)
	held := holder.Machine(id)
	if p.homes[id] = (home{name: held.Name, lent: holder.BarsLoan(held.Loan)}); !known || p.homes[id] != before {
		for _, ref := range held.Tasks {
			p.rehomed[ref], p.staleJobs[ref.JobID()] = true, true
		}
	}
}

// describe returns the row of a machine, which may be nil, if the token may see it. Beyond its scope, that is one
// which the scheduler's tasks could run on: its family holds it, or it is free and could be taken.
func (p *copying) describe(record *broker.Machine) (row structs.SchedulerMachine, visible bool) {
	if record == nil {
		return row, false
	}
	own, free := record.Owner == p.owner, record.Owner == ""
	if !own && !free && !p.scope.Covers(record.Owner) {
		return row, false
	}

	room, loan := allocator.Vacant(record, p.headroom.Profile).Room, record.Loan
	usable := record.Available() && p.headroom.Profile.Refuses(record) == ""
	if free {
		loan = !p.headroom.Admits(record.Facts)
	} else if holder := p.entitlement(record.Owner); holder != nil && holder.Machine(record.ID) != nil {
		room = &holder.Machine(record.ID).Room
		usable = own && !room.Down
	} else {
		usable = own && !record.Down() && !record.Unavailable.Any() // It is on its way to the shard, or back.
	}

	row = structs.SchedulerMachine{
		Name: record.Name, Address: record.Address, Entitlement: record.Owner, Facts: record.Facts,
		Open: usable && p.member.Pins(record.Facts), Capacity: room.Capacity, Reserved: room.Used,
	}
	if room.Tasks > 0 {
		row.Used = p.use[record.ID]
	}
	row.ForBorrowers = row.Open && p.member.BarsLoan(loan)
	return row, !free || row.Open || p.scope == nil
}
