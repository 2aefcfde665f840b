package shard

import (
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// placeAll commits the placings that still hold, or for a gang all or none. It returns how many it kept.
func (tx *txn) placeAll(job *Job, placings []Placing) (kept int) {
	if len(placings) == 0 || (job.Newest().Spec.Gang && !tx.admitsGang(job, placings)) {
		return 0
	}

	var ledger Ledger
	for _, placing := range placings {
		if machine := tx.Machine(placing.Machine); machine != nil && tx.admit(&ledger, job, placing, machine, &machine.Room) {
			tx.place(job, placing)
			kept++
		}
	}
	return kept
}

// admitsGang reports whether the placings fit together, and leave none of the gang waiting.
func (tx *txn) admitsGang(job *Job, placings []Placing) bool {
	var ledger Ledger
	rooms, placed := map[string]fit.Room{}, map[int]bool{}

	for _, placing := range placings {
		machine := tx.Machine(placing.Machine)
		if machine == nil || placed[placing.Index] {
			return false
		}
		room, touched := rooms[machine.ID]
		if !touched {
			room = machine.Room
		}
		if !tx.admit(&ledger, job, placing, machine, &room) {
			return false
		}
		rooms[machine.ID] = room.With(&job.Version(placing.Version).Spec.TaskSpec, placing.Ports, placing.GPUs)
		placed[placing.Index] = true
	}

	for index := range job.Count {
		if task := job.Task(index); !placed[index] && (tx.Unhoused(task) || job.HoldsUpGang(task)) {
			return false
		}
	}
	return true
}

// Unhoused reports whether a task of a service or batch job is to run, and has no machine or a lost one.
func (e *Entitlement) Unhoused(task *Task) bool {
	if task.Placed() {
		return task.Placement.Unconfirmed && e.Machine(task.Placement.Machine).Loses(task)
	}
	return task.Outcome == ""
}

// HoldsUpGang reports whether the rest of a gang must wait for the task to exit, since it will then need a machine too.
func (j *Job) HoldsUpGang(task *Task) bool { return j.Type() == structs.JobBatch && task.Stopping() }

// admit reports whether the task still wants the placement, and it fits the room and the quotas. If so, the ledger has it.
func (tx *txn) admit(ledger *Ledger, job *Job, placing Placing, machine *Machine, room *fit.Room) bool {
	task, version := job.Task(placing.Index), job.Version(placing.Version)
	newest, _ := task.NewestPlacement()

	switch {
	case version == nil || !version.MayRun(task) || job.Suspended || placing.Index >= structs.MaxCount:
		return false
	case (!job.Wants(placing.Index) && !job.MayStandIn(placing.Index)) || task.Outcome != "" || newest != placing.After:
		return false
	case task.Placed() && (task.Operation == nil || !tx.Machine(task.Placement.Machine).Loses(task) || tx.Withholds(job, task, tx.step.Now)):
		return false
	case job.Type() == structs.JobSystem && machine.TasksOf(tx.Name, job.Name) > 0:
		return false
	}

	if home := tx.Home(job, version, placing.Index); home != nil {
		if home.ID != machine.ID || !home.Receives() {
			return false
		}
		room, version = room.ForSystem(), tx.AtHome(job, version, placing.Index)
	} else if job.Type() == structs.JobSystem {
		room = room.ForSystem()
	}
	spec := &version.Spec.TaskSpec
	fits := len(placing.Ports) == len(spec.Ports) && len(placing.GPUs) == spec.Resources.GPU.Devices() &&
		room.Check(spec, placing.Ports, placing.GPUs) == fit.Fits && machine.Powers(room, spec)
	return fits && tx.withinQuota(ledger, job, spec, machine, placing.Borrowed)
}

func (tx *txn) withinQuota(ledger *Ledger, job *Job, spec *structs.TaskSpec, machine *Machine, borrowed bool) bool {
	if spec.Opportunistic {
		return !borrowed && !tx.Expels(machine)
	}
	if borrowed {
		return tx.MayBorrow(job, machine.Loan) && tx.Pins(machine.Facts)
	}
	if !tx.Bounded() {
		return true
	}

	if ledger.Check(tx.Entitlement, machine.Facts, machine.Loan, AmountOf(spec)).Short != "" {
		return false
	}
	ledger.Enter(tx.Entitlement, machine.Facts, AmountOf(spec))
	return true
}

// MayBorrow reports whether a task of the job may run beyond the quotas on a machine that is or is not a loan.
// A system job goes wherever the machines are, and so does an opportunistic one.
func (e *Entitlement) MayBorrow(job *Job, loan bool) bool {
	return job.Newest().Spec.Borrow || job.Opportunistic() || (job.Type() == structs.JobSystem && e.BarsLoan(loan))
}

// Charging moves a task, where it is, to beyond its quotas or to within them.
type Charging struct {
	_struct bool `codec:",toarray"` //nolint:unused // The codec reads the tag.

	Target   Target
	Borrowed bool
}

func (tx *txn) chargeAll(job *Job, chargings []Charging) (kept int) {
	for _, charging := range chargings {
		task, ok := job.placed(charging.Target)
		if !ok || task.Placement.Borrowed == charging.Borrowed {
			continue
		}
		machine := tx.Machine(task.Placement.Machine)
		if !tx.withinQuota(&Ledger{}, job, job.SpecOf(&task), machine, charging.Borrowed) {
			continue
		}

		tx.charge(machine, job, &task, -1)
		task.Placement.Borrowed = charging.Borrowed
		tx.charge(machine, job, &task, +1)
		job.setTask(charging.Target.Index, &task)
		tx.ownerChanged(TopicRoom, "")
		kept++
	}
	return kept
}
