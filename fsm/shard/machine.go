package shard

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// Grant is the shard's copy of root's record of a machine.
type Grant struct {
	ID    string `codec:"id"`
	Epoch uint64 `codec:"epoch"`
	// Revision rises with each change to the rest.
	Revision uint64         `codec:"revision"`
	Name     string         `codec:"name"`
	Address  string         `codec:"address"`
	Facts    *structs.Facts `codec:"facts"`

	// Loan says that it is beyond the entitlement's promise.
	Loan bool `codec:"loan,omitempty"`
	// RecalledFor is the entitlement that waits for it, and Grace how long that lets budgets hold its tasks.
	RecalledFor string           `codec:"recalled_for,omitempty"`
	Grace       structs.Duration `codec:"grace,omitempty"`

	// Unavailable says why it takes no new tasks.
	Unavailable structs.Unavailabilities `codec:"unavailable,omitempty"`
	// Outages are its maintenance windows.
	Outages structs.Outages `codec:"outages,omitempty"`

	// Shape is the profile that its tasks run under, and SwitchSerial that of the switch to it.
	Shape        fit.Shape `codec:"shape,omitempty"`
	SwitchSerial uint64    `codec:"switch_serial,omitempty"`

	// Power is nil unless it is in a power domain that has a limit.
	Power *fit.Power `codec:"power,omitempty"`

	// Share is what fleet jobs take of it. Fleet marks the copy in their own store, which has all of it.
	Share *fit.Share `codec:"share,omitempty"`
	Fleet bool       `codec:"fleet,omitempty"`
}

// Machine is a machine that an entitlement holds.
type Machine struct {
	Grant

	DownSince time.Time `codec:"down_since,omitempty"`
	// Held keeps the tasks of a down machine from being replaced.
	Held bool `codec:"held,omitempty"`
	// WasHeld says that it was held until it last came back.
	WasHeld bool `codec:"was_held,omitempty"`
	// Restarting says that its agent has announced a restart, and has not been heard since.
	Restarting bool `codec:"restarting,omitempty"`
	// Comebacks counts the times that it came back after being declared down.
	Comebacks uint64 `codec:"comebacks,omitempty"`
	Leases    Leases `codec:"leases,omitempty"`
	Yield     Yield  `codec:"yield,omitempty"`
	Offer     Offer  `codec:"offer,omitempty"`

	// IdleSince is when it arrived, or a task of a service or batch job last left it.
	IdleSince time.Time `codec:"idle_since,omitempty"`
	// Returning says that it was idle, and goes back once its system tasks have exited.
	Returning bool `codec:"returning,omitempty"`

	Room fit.Room `codec:"-"`
	// Tasks are those placed here, in order.
	Tasks []structs.TaskID `codec:"-"`
	// tenants counts those that hold it, which system and opportunistic tasks do not.
	tenants int
	// Volumes are those that are here, in order, and lasting counts those that are not being deleted.
	Volumes []VolumeRef `codec:"-"`
	lasting int
}

// CompareTasks orders tasks by entitlement, job and index.
func CompareTasks(a, b structs.TaskID) int {
	return cmp.Or(cmp.Compare(a.Entitlement, b.Entitlement), cmp.Compare(a.Job, b.Job), cmp.Compare(a.Index, b.Index))
}

// Down reports whether the machine has been declared down.
func (m *Machine) Down() bool { return !m.DownSince.IsZero() }

// Lost reports whether the machine's tasks may be replaced.
func (m *Machine) Lost() bool { return m.Down() && !m.Held }

// Idle reports whether no task or volume holds the machine. A deletion holds none that is written off.
func (m *Machine) Idle() bool {
	return m.tenants == 0 && (len(m.Volumes) == 0 || (!m.Anchors() && m.WrittenOff()))
}

// Recalled reports whether another entitlement waits for the machine. Root may have asked before it heard of a volume there.
func (m *Machine) Recalled() bool { return m.RecalledFor != "" && !m.Anchors() }

// Departing reports whether the machine is on its way out of the entitlement, and so takes no new task.
func (m *Machine) Departing() bool {
	return m.Returning || m.Recalled() || (m.Fleet && m.Draining()) || m.Vacating()
}

// TasksOf returns how many of the job's tasks are placed here.
func (m *Machine) TasksOf(entitlement, job string) int {
	first, _ := slices.BinarySearchFunc(m.Tasks, structs.TaskID{Entitlement: entitlement, Job: job}, CompareTasks)
	end, _ := slices.BinarySearchFunc(m.Tasks, structs.TaskID{Entitlement: entitlement, Job: job, Index: structs.MaxCount}, CompareTasks)
	return end - first
}

func (m *Machine) fork() *Machine {
	forked := *m
	forked.Tasks, forked.Volumes = slices.Clone(m.Tasks), slices.Clone(m.Volumes)
	return &forked
}

func (m *Machine) refreshRoom() {
	m.Room.Offer(m.Facts)
	m.Room.Reshape(m.Shape)
	m.Room.Withhold(m.Share)
	m.Room.ForFleet, m.Room.Slack.Estimate = m.Fleet, m.Offer.Slack
	shut := m.Down() || m.Restarting || (m.Departing() && !m.Vacating())
	m.Room.Down, m.Room.Cordoned = shut || m.Unavailable.Any(), !shut && m.Unavailable.Any()
}

// hold gives a task that has been placed its room and its part of the quotas. All three must be the caller's own.
func (e *Entitlement) hold(m *Machine, job *Job, index int, task *Task) {
	ref := structs.TaskID{Entitlement: e.Name, Job: job.Name, Index: index}
	at, _ := slices.BinarySearchFunc(m.Tasks, ref, CompareTasks)
	m.Tasks = slices.Insert(m.Tasks, at, ref)
	m.Room = m.Room.With(job.SpecOf(task), task.Placement.Ports, task.Placement.GPUs)

	e.charge(m, job, task, +1)
	if job.HoldsMachines() {
		m.tenants++
	}
}

// vacate undoes hold.
func (tx *txn) vacate(m *Machine, job *Job, index int, task *Task) {
	at, _ := slices.BinarySearchFunc(m.Tasks, structs.TaskID{Entitlement: tx.Name, Job: job.Name, Index: index}, CompareTasks)
	m.Tasks = slices.Delete(m.Tasks, at, at+1)
	m.Room = m.Room.Without(job.SpecOf(task), task.Placement.Ports, task.Placement.GPUs)

	tx.charge(m, job, task, -1)
	if job.HoldsMachines() {
		m.tenants, m.IdleSince = m.tenants-1, tx.step.Now
	}
}

// Jobs yields, in order, each job that has tasks here, and how many.
func (m *Machine) Jobs() iter.Seq2[structs.JobID, int] {
	return func(yield func(structs.JobID, int) bool) {
		for rest := m.Tasks; len(rest) > 0; {
			id, tasks := rest[0].JobID(), 1
			for tasks < len(rest) && rest[tasks].JobID() == id {
				tasks++
			}
			if rest = rest[tasks:]; !yield(id, tasks) {
				return
			}
		}
	}
}
