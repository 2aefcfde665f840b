package shard

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// maxReservations bounds the placements that wait for their victims, in an entitlement and its children together.
const maxReservations = 256

// verdict is what becomes of one choice: it is refused, placed, or reserved until its victims have exited.
type verdict struct {
	objection *Objection
	placing   Placing
	victims   []structs.Victim
}

func (v verdict) refused() bool { return v.objection != nil }

func (v *verdict) refuseWith(others string) {
	v.objection = cmp.Or(v.objection, &Objection{Cause: structs.ConflictTogether, Message: others})
}

// outlook is the family's room and quotas at one time, where those differ from the state.
type outlook struct {
	rooms  map[string]fit.Room
	ledger Ledger
}

func (o *outlook) room(machine *Machine) fit.Room {
	if room, known := o.rooms[machine.ID]; known {
		return room
	}
	return machine.Room
}

// trial judges the choices of one commit, and changes no state. A task must fit both now and later, when all victims have
// exited and all reservations have been placed. One that preempts need only fit later.
type trial struct {
	*txn
	scheduler string

	now, later outlook
	reserved   map[structs.TaskID]bool
	leaving    map[structs.TaskID]bool
}

func newTrial(tx *txn, scheduler string) *trial {
	t := &trial{txn: tx, scheduler: scheduler, reserved: map[structs.TaskID]bool{}, leaving: map[structs.TaskID]bool{}}
	t.now.rooms, t.later.rooms = map[string]fit.Room{}, map[string]fit.Room{}

	for _, r := range tx.Owner.Reservations {
		member, job := tx.state.Job(r.Task.JobID())
		machine, spec := tx.Machine(r.Machine), &job.Version(r.Version).Spec.TaskSpec
		for _, victim := range r.Victims {
			t.evict(&t.later, victim)
			t.leaving[victim.TaskID] = t.leaving[victim.TaskID] || t.remains(victim)
		}

		room := t.later.room(machine)
		t.later.rooms[machine.ID] = room.Taking(spec, room.PickPorts(spec, 0), room.PickGPUs(spec))
		if t.reserved[r.Task] = true; !r.Borrowed {
			t.later.ledger.Enter(member, machine.Facts, AmountOf(spec))
		}
	}
	return t
}

func (t *trial) remains(victim structs.Victim) bool {
	_, job := t.Remains(victim)
	return job != nil
}

// evict takes a victim out of an outlook, unless it is gone or leaving already.
func (t *trial) evict(o *outlook, victim structs.Victim) {
	member, job := t.Remains(victim)
	if job == nil || t.leaving[victim.TaskID] {
		return
	}

	task := job.Task(victim.Index)
	machine := t.Machine(task.Placement.Machine)
	o.rooms[machine.ID] = o.room(machine).Without(job.SpecOf(task), task.Placement.Ports, task.Placement.GPUs)
	o.ledger.Count(member, job, task, -1)
}

// judgeAll goes in the order of the choices, but takes all those of a gang at its first.
func (t *trial) judgeAll(choices []Proposal) []verdict {
	gangs := map[string][]int{}
	for i := range choices {
		if job := t.Job(choices[i].Chosen.Job); job != nil && job.Newest().Spec.Gang {
			gangs[job.Name] = append(gangs[job.Name], i)
		}
	}

	verdicts := make([]verdict, len(choices))
	for i := range choices {
		switch members := gangs[choices[i].Chosen.Job]; {
		case members == nil:
			verdicts[i] = t.judge(&choices[i])
		case members[0] == i:
			t.judgeGang(choices, members, verdicts)
		}
	}
	return verdicts
}

func (t *trial) judgeGang(choices []Proposal, members []int, verdicts []verdict) {
	now, later := t.excerpt(&t.now, choices, members), t.excerpt(&t.later, choices, members)

	var placings []Placing
	for _, i := range members {
		if verdicts[i] = t.judge(&choices[i]); !verdicts[i].refused() {
			placings = append(placings, verdicts[i].placing)
		}
	}
	if len(placings) == len(members) && t.admitsGang(t.Job(choices[members[0]].Chosen.Job), placings) {
		return
	}

	t.now.adopt(now)
	t.later.adopt(later)
	for _, i := range members {
		verdicts[i].refuseWith("a gang is placed all or none, and another of its tasks has a conflict or no placement")
	}
}

// excerpt returns a copy of the ledger, and of the rooms of some choices' machines.
func (t *trial) excerpt(o *outlook, choices []Proposal, members []int) outlook {
	part := outlook{rooms: map[string]fit.Room{}, ledger: o.ledger.Copy()}
	for _, i := range members {
		if machine := t.Machine(choices[i].Machine); machine != nil {
			part.rooms[machine.ID] = o.room(machine)
		}
	}
	return part
}

func (o *outlook) adopt(part outlook) {
	maps.Copy(o.rooms, part.rooms)
	o.ledger = part.ledger
}

func (t *trial) judge(choice *Proposal) verdict {
	job, machine := t.Job(choice.Chosen.Job), t.Machine(choice.Machine)
	switch {
	case choice.Objection != nil:
		return verdict{objection: choice.Objection}
	case !t.awaits(job, choice):
		return verdict{objection: Object(structs.ConflictTask, "the task no longer waits for scheduler %s, or its job has changed", t.scheduler)}
	case machine == nil:
		return verdict{objection: Object(structs.ConflictMachine, "entitlement %s has not been granted the machine", t.Owner.Name)}
	}

	victims := slices.DeleteFunc(slices.Clone(choice.Chosen.Preempt), func(victim structs.Victim) bool { return !t.remains(victim) })
	if len(victims) > 0 {
		return t.judgePreemption(job, machine, choice, victims)
	}

	now, later := t.now.room(machine), t.later.room(machine)
	nowLedger, laterLedger := t.now.ledger.Copy(), t.later.ledger.Copy()
	placing, objection := t.tryOn(&nowLedger, job, machine, &now, choice)
	if objection != nil {
		return verdict{objection: objection}
	}

	spec := &job.Version(choice.Version).Spec.TaskSpec
	if later.Check(spec, nil, nil) != fit.Fits || !t.withinQuota(&laterLedger, job, spec, machine, placing.Borrowed) {
		return verdict{objection: Object(structs.ConflictReserved, "the room or the quota is reserved for a task that preempts others")}
	}

	t.now.rooms[machine.ID], t.now.ledger = now.Taking(spec, placing.Ports, placing.GPUs), nowLedger
	t.later.rooms[machine.ID], t.later.ledger = later.Taking(spec, later.PickPorts(spec, 0), later.PickGPUs(spec)), laterLedger
	return verdict{placing: placing}
}

func (t *trial) awaits(job *Job, choice *Proposal) bool {
	index := choice.Chosen.Index
	if job == nil || job.Basis() != choice.Basis || job.Scheduler() != t.scheduler || job.Version(choice.Version) == nil {
		return false
	}

	newest, _ := job.Task(index).NewestPlacement()
	return newest == choice.After && t.NeedsChoice(job, index, job.Version(choice.Version), t.step.Now) &&
		!t.reserved[structs.TaskID{Entitlement: t.Name, Job: job.Name, Index: index}]
}

func (t *trial) judgePreemption(job *Job, machine *Machine, choice *Proposal, victims []structs.Victim) verdict {
	switch {
	case job.Newest().Spec.Gang:
		return verdict{objection: Object(structs.ConflictVictim, "a scheduler cannot preempt for a gang")}
	case len(t.reserved) >= maxReservations:
		return verdict{objection: Object(structs.ConflictVictim, "%d placements wait for their victims, which is the limit", len(t.reserved))}
	}

	slices.SortFunc(victims, func(a, b structs.Victim) int { return CompareTasks(a.TaskID, b.TaskID) })
	victims = slices.Compact(victims)

	then := outlook{rooms: map[string]fit.Room{machine.ID: t.later.room(machine)}, ledger: t.later.ledger.Copy()}
	amount := AmountOf(&job.Version(choice.Version).Spec.TaskSpec)
	shortOfQuota := then.ledger.Check(t.Entitlement, machine.Facts, machine.Loan, amount).Quota != nil
	for _, victim := range victims {
		_, of := t.Remains(victim)
		home := t.Machine(of.Task(victim.Index).Placement.Machine)
		if home != machine && !shortOfQuota {
			return verdict{objection: Object(structs.ConflictVictim, "task %s is on another machine, and no quota is short", victim.TaskID)}
		}
		if _, known := then.rooms[home.ID]; !known {
			then.rooms[home.ID] = t.later.room(home)
		}
		t.evict(&then, victim)
	}

	room := then.rooms[machine.ID]
	placing, objection := t.tryOn(&then.ledger, job, machine, &room, choice)
	if objection != nil && objection.Cause == structs.ConflictRoom && t.later.room(machine).Used != machine.Room.Used {
		// A scheduler's copy has no reservations, so it must be told that it cannot go by that.
		objection = Object(structs.ConflictReserved, "some of the room is reserved for another task")
	}
	if objection != nil {
		return verdict{objection: objection}
	}

	if placing.Borrowed && slices.ContainsFunc(victims, func(victim structs.Victim) bool { return !t.yieldsToBorrower(victim, job) }) {
		return verdict{objection: Object(structs.ConflictPriority, "the task would borrow, so it preempts only lesser tasks that do")}
	}

	then.rooms[machine.ID] = room.Taking(&job.Version(choice.Version).Spec.TaskSpec, placing.Ports, placing.GPUs)
	t.later.adopt(then)
	t.reserved[structs.TaskID{Entitlement: t.Name, Job: job.Name, Index: placing.Index}] = true
	for _, victim := range victims {
		t.leaving[victim.TaskID] = true
	}
	return verdict{placing: placing, victims: victims}
}

func (t *trial) yieldsToBorrower(victim structs.Victim, job *Job) bool {
	member, of := t.Remains(victim)
	return member.Borrows(of.Task(victim.Index)) && member.Priority(of) < t.Priority(job)
}

// tryOn puts a choice to the check that the allocator's placements pass: within the quotas, and else beyond them if the job borrows.
func (t *trial) tryOn(ledger *Ledger, job *Job, machine *Machine, room *fit.Room, choice *Proposal) (Placing, *Objection) {
	spec, index := &job.Version(choice.Version).Spec.TaskSpec, choice.Chosen.Index
	placing := Placing{
		Index: index, After: choice.After, Version: choice.Version, Machine: machine.ID,
		Ports: room.PickPorts(spec, rand.NewPCG(max(job.ID, choice.After), uint64(index)).Uint64()), GPUs: room.PickGPUs(spec),
	}
	if t.admit(ledger, job, placing, machine, room) {
		return placing, nil
	}
	if placing.Borrowed = true; t.Bounded() && t.admit(ledger, job, placing, machine, room) {
		return placing, nil
	}

	objection := ObjectToRoom(room, spec)
	if objection == nil && !machine.Powers(room, spec) {
		objection = Object(structs.ConflictPower, "the machine is not allowed the watts")
	}
	return placing, cmp.Or(objection, ledger.Check(t.Entitlement, machine.Facts, machine.Loan, AmountOf(spec)).Objection(),
		Object(structs.ConflictTask, "the task cannot be placed now"))
}

// ObjectToRoom puts the fit check's verdict in words, or returns nil.
func ObjectToRoom(room *fit.Room, spec *structs.TaskSpec) *Objection {
	switch misfit := room.Check(spec, nil, nil); misfit {
	case fit.Fits:
		return nil
	case fit.Down:
		return Object(structs.ConflictMachine, "the machine is down, out of service or leaving the entitlement")
	case "cpu":
		return Object(structs.ConflictRoom, "the task needs %s cores, and %s are free",
			spec.Resources.CPU, max(0, room.Capacity.CPU-room.Used.CPU))
	case "memory":
		return Object(structs.ConflictRoom, "the task needs %s of memory, and %s is free",
			spec.Resources.Memory, max(0, room.Capacity.Memory-room.Used.Memory))
	default:
		return Object(structs.ConflictFit, "the machine fails the fit check at %q", misfit)
	}
}

// Objection puts the refusal in words, or returns nil.
func (r Refusal) Objection() *Objection {
	switch r.Short {
	case "":
		return nil
	case ShortDatacenter:
		return Object(structs.ConflictMachine, "the machine is in none of the datacenters of entitlement %s", r.Account.Name)
	case ShortLoan:
		return Object(structs.ConflictQuota, "the machine is beyond the quota of entitlement %s, and the job does not borrow", r.Account.Name)
	case ShortPlace:
		return Object(structs.ConflictQuota, "entitlement %s has no quota for the machine's region and type", r.Account.Name)
	}
	return Object(structs.ConflictQuota, "the %s quota of entitlement %s is used up", r.Short, r.Account.Name)
}
