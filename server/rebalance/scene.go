package rebalance

import (
	"cmp"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

const (
	// maxFreeSeen bounds the free machines that are looked at, and maxFree those that are offered. Ids are hashes, so the first are fair.
	maxFreeSeen = 32768
	maxFree     = 4096
	// maxWaiting bounds the waiting tasks of a job that is no gang.
	maxWaiting = 64
)

func newPlanner(scene Scene) *planner {
	p := &planner{
		Scene: scene, byID: make(map[string]*machine, scene.Owner.MachineCount()), prices: fleet.New(),
		levels: map[structs.Level]*level{}, conditions: map[string]*condition{},
	}
	if p.Root != nil {
		p.watts.books = p.Root.PowerBooks()
	}
	for held := range p.Owner.Machines() {
		m := p.addMachine(fleet.Machine{ID: held.ID, Name: held.Name, Facts: held.Facts, Room: &held.Room, Loan: held.Loan})
		m.anchored = len(held.Volumes) > 0
	}

	for member := range p.Owner.Family() {
		// The API refuses a policy that does not parse, and the allocator too would take the default for it.
		policy, _ := fleet.ParsePolicy(cmp.Or(member.Spec.Policy, p.Owner.Spec.Policy, "default"))
		for record := range member.Jobs() {
			if record.HoldsMachines() {
				p.addJob(member, record, policy)
			} else if !record.Stopped && !record.Opportunistic() {
				p.system = append(p.system, &record.Newest().Spec)
			}
		}
	}

	p.addPool()
	p.readRules()
	p.readLoads()
	p.followMovesUnderWay()
	return p
}

func (p *planner) addMachine(described fleet.Machine) *machine {
	m := &machine{Machine: described, number: len(p.machines), before: described.Room, reserving: *described.Room}
	m.setRoom(*described.Room)
	m.Room = &m.room
	if p.Root != nil {
		if record := p.Root.Machines.Get(m.ID); record != nil {
			m.power = record.Power
		}
	}

	p.machines, p.byID[m.ID] = append(p.machines, m), m
	for by, l := range p.levels {
		l.add(m, by)
	}
	return m
}

func (p *planner) addJob(member *shard.Entitlement, record *shard.Job, policy fleet.Policy) {
	spec := &record.Newest().Spec
	j := &job{Job: record, member: member, spec: spec, amount: shard.AmountOf(&spec.TaskSpec), policy: policy, whole: true}
	j.weight, j.stance = weightOf(j.amount), allocator.StanceOf(record)
	p.jobs = append(p.jobs, j)
	p.prices.Expect(&spec.TaskSpec, record.Tally.Placed)

	waiting := 0
	for index := range record.Span() {
		t := task{job: j, index: index, record: record.Task(index)}
		switch {
		case t.record.Placed():
			p.addPlaced(t)
		case (spec.Gang || waiting < maxWaiting) && t.needsMachine():
			j.tasks, j.whole = append(j.tasks, &task{job: j, index: index, record: t.record, waits: true}), false
			waiting++
		}
	}
}

func (p *planner) addPlaced(t task) {
	j, held := t.job, p.Owner.Machine(t.record.Placement.Machine)
	lost := held.Loses(t.record)
	t.on, t.movable = p.byID[held.ID], j.member.Movable(j.Job, t.index)
	t.waits, t.charged = lost && t.needsMachine(), !lost && !j.member.Borrows(t.record)

	j.tasks, j.whole = append(j.tasks, &t), j.whole && !held.Down()
	t.on.tasks = append(t.on.tasks, &t)
	t.on.anchored = t.on.anchored || (!t.movable && t.boundFor() == "")
}

// needsMachine reports whether a task that has none would start on any that had room.
func (t *task) needsMachine() bool {
	j, version := t.job, t.job.Newest()
	return j.Wants(t.index) && t.record.Outcome == "" && j.Move == nil && !j.Suspended &&
		!version.AwaitsImages && !version.AwaitsJobs && version.AwaitsStep == 0 && len(version.LacksSecrets) == 0 &&
		(len(j.spec.Volumes) == 0 || j.member.Home(j.Job, version, t.index) == nil)
}

// boundFor returns the id of the machine that the task is on its way to, or "".
func (t *task) boundFor() string {
	switch record := t.record; {
	case record.Placement.Relocation != nil && record.Operation != nil && record.Operation.Cause == record.Placement.Relocation.Cause:
		return record.Placement.Relocation.To
	case !record.Placed() && record.Last != nil && record.Last.Relocation != nil:
		return record.Last.Relocation.To
	}
	return ""
}

// addPool offers the free machines that the owner could take.
func (p *planner) addPool() {
	if p.Root == nil || p.Root.Entitlement(p.Owner.Name) == nil {
		return
	}
	p.headroom = p.Root.Headroom(p.Owner.Name)
	if p.Owner.BarsLoan(true) && !p.headroom.OpenIn("") {
		return
	}

	seen, held := 0, len(p.machines)
	for record := range p.Root.Machines.Free() {
		if seen++; seen > maxFreeSeen || len(p.machines) == held+maxFree {
			return
		}
		if !record.Available() || p.headroom.Profile.Refuses(record) != "" || p.byID[record.ID] != nil ||
			!p.Owner.Pins(record.Facts) || p.Owner.BarsLoan(!p.headroom.Admits(record.Facts)) {
			continue
		}
		p.addVacant(record).free = true
	}
}

// addVacant adds a machine as it would be if it were granted, with the room of the family's system tasks taken off.
func (p *planner) addVacant(record *broker.Machine) *machine {
	vacant := allocator.Vacant(record, p.headroom.Profile)
	for _, spec := range p.system {
		if vacant.Room.Check(&spec.TaskSpec, nil, nil) == fit.Fits && p.programs.Unmet(spec.Require, vacant) < 0 {
			*vacant.Room = with(vacant.Room, &spec.TaskSpec)
		}
	}
	return p.addMachine(vacant)
}

// followMovesUnderWay puts each task that is bound for a machine there. One that can no longer go stays where it is.
func (p *planner) followMovesUnderWay() {
	for _, j := range p.jobs {
		for _, t := range j.tasks {
			id := t.boundFor()
			if id == "" {
				continue
			}

			if to := p.byID[id]; to != nil && to != t.on && to.room.Check(&j.spec.TaskSpec, nil, nil) == fit.Fits {
				p.move(t, to, "")
			} else if t.on != nil {
				t.on.anchored = true
			}
		}
	}
}
