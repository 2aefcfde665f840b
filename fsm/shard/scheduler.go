package shard

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// The topics of application schedulers. The name of each change is the scheduler's.
const (
	// TopicScheduler changes with anything in its record.
	TopicScheduler fsm.Topic = "scheduler"
	// TopicRegistration changes when an instance registers, renews or goes away.
	TopicRegistration fsm.Topic = "registration"
)

// Scheduler is the record of an application scheduler.
type Scheduler struct {
	Name string `codec:"name"`

	// Instance, Fence and Lease are of the newest registration, which has ended unless it is Active. Since is when that last changed.
	Instance string           `codec:"instance"`
	Fence    uint64           `codec:"fence"`
	Lease    structs.Duration `codec:"lease"`
	Active   bool             `codec:"active,omitempty"`
	Since    time.Time        `codec:"since"`
	// Renewals is a count and not a time, so that a leader can time the lease by its own clock alone.
	Renewals uint64 `codec:"renewals,omitempty"`

	Commits   uint64 `codec:"commits,omitempty"`
	Placed    uint64 `codec:"placed,omitempty"`
	Reserved  uint64 `codec:"reserved,omitempty"`
	Conflicts uint64 `codec:"conflicts,omitempty"`
}

// Scheduler returns a copy of the named scheduler's record, which is empty if it has never registered.
func (a *Account) Scheduler(name string) Scheduler {
	if at, found := a.findScheduler(name); found {
		return a.Schedulers[at]
	}
	return Scheduler{Name: name}
}

func (a *Account) findScheduler(name string) (int, bool) {
	return slices.BinarySearchFunc(a.Schedulers, name, func(s Scheduler, name string) int { return cmp.Compare(s.Name, name) })
}

func (tx *txn) putScheduler(record Scheduler) {
	at, found := tx.findScheduler(record.Name)
	if tx.Schedulers = slices.Clone(tx.Schedulers); found {
		tx.Schedulers[at] = record
	} else {
		tx.Schedulers = slices.Insert(tx.Schedulers, at, record)
	}
	tx.changed(TopicScheduler, record.Name)
}

// CheckRegister says why no instance of the scheduler can register now.
func (a *Account) CheckRegister(name string) error {
	if record := a.Scheduler(name); record.Active {
		return structs.Errorf(structs.CodeConflict,
			"instance %s of scheduler %s/%s is active, until it resigns or its lease of %s ends", record.Instance, a.Name, name, record.Lease)
	}
	if _, known := a.findScheduler(name); !known && len(a.Schedulers) >= structs.MaxSchedulers && a.longestAway() < 0 {
		return structs.Errorf(structs.CodeTooLarge, "entitlement %s has %d active schedulers, which is the limit", a.Name, structs.MaxSchedulers)
	}
	return nil
}

// longestAway returns the place of the record that can best be spared, or -1.
func (a *Account) longestAway() int {
	oldest := -1
	for i, record := range a.Schedulers {
		if !record.Active && (oldest < 0 || record.Since.Before(a.Schedulers[oldest].Since)) {
			oldest = i
		}
	}
	return oldest
}

// CheckFence refuses any instance of the scheduler but the active one.
func (a *Account) CheckFence(name string, fence uint64) error {
	if record := a.Scheduler(name); record.Active && record.Fence == fence {
		return nil
	}
	err := structs.Errorf(structs.CodeConflict, "fence %d is not that of the active instance of scheduler %s/%s: register again",
		fence, a.Name, name)
	err.Field = "fence"
	return err
}

// RegisterScheduler makes an instance the active one, unless another is. It answers with a structs.Registration.
type RegisterScheduler struct {
	Scheduler structs.SchedulerID              `codec:"scheduler"`
	Request   structs.RegisterSchedulerRequest `codec:"request"`
}

// Kind implements fsm.Command.
func (*RegisterScheduler) Kind() string { return "scheduler.register" }

// Apply implements fsm.Command.
func (c *RegisterScheduler) Apply(step *fsm.Step, s *State) (any, error) {
	return write(step, s, c.Scheduler.Entitlement, func(tx *txn) (any, error) {
		if err := tx.CheckRegister(c.Scheduler.Name); err != nil {
			return nil, err
		}
		if _, known := tx.findScheduler(c.Scheduler.Name); !known && len(tx.Schedulers) >= structs.MaxSchedulers {
			spared := tx.longestAway()
			tx.Schedulers = slices.Concat(tx.Schedulers[:spared], tx.Schedulers[spared+1:])
		}

		record := tx.Scheduler(c.Scheduler.Name)
		record.Instance, record.Fence, record.Lease, record.Renewals = c.Request.Instance, tx.newID(), c.Request.Lease, 0
		tx.setActive(record, true)
		tx.schedulerEvent("scheduler.registered", record, "is active")
		return structs.Registration{Fence: record.Fence, Lease: record.Lease}, nil
	})
}

func (tx *txn) schedulerEvent(kind string, record Scheduler, what string) {
	message := fmt.Sprintf("instance %s of scheduler %s/%s %s", record.Instance, tx.Name, record.Name, what)
	tx.event(structs.Event{Type: kind, Message: message})
}

// setActive also has the jobs that name the scheduler planned again. Those that had fallen back return to one that is active.
func (tx *txn) setActive(record Scheduler, active bool) {
	record.Active, record.Since = active, tx.step.Now
	tx.putScheduler(record)
	tx.changed(TopicRegistration, record.Name)

	for _, job := range slices.Collect(tx.Jobs()) {
		if active && job.FellBackFrom == record.Name {
			tx.editJob(job.Name).FellBackFrom = ""
		} else if job.Names(record.Name) {
			tx.changed(TopicJob, job.Name)
		}
	}
}

// RenewScheduler starts the lease of the active instance anew. It answers with a structs.Registration.
type RenewScheduler struct {
	Scheduler structs.SchedulerID `codec:"scheduler"`
	Fence     uint64              `codec:"fence"`
}

// Kind implements fsm.Command.
func (*RenewScheduler) Kind() string { return "scheduler.renew" }

// Apply implements fsm.Command.
func (c *RenewScheduler) Apply(step *fsm.Step, s *State) (any, error) {
	return write(step, s, c.Scheduler.Entitlement, func(tx *txn) (any, error) {
		if err := tx.CheckFence(c.Scheduler.Name, c.Fence); err != nil {
			return nil, err
		}

		record := tx.Scheduler(c.Scheduler.Name)
		record.Renewals++
		tx.putScheduler(record)
		tx.changed(TopicRegistration, record.Name)
		return structs.Registration{Fence: record.Fence, Lease: record.Lease}, nil
	})
}

// EndScheduler ends a registration, unless that is over already.
type EndScheduler struct {
	Scheduler structs.SchedulerID `codec:"scheduler"`
	Fence     uint64              `codec:"fence"`
	// Lapsed says that a leader has seen no renewal for a whole lease. It holds only while their count is still Renewals.
	Lapsed   bool   `codec:"lapsed,omitempty"`
	Renewals uint64 `codec:"renewals,omitempty"`
}

// Kind implements fsm.Command.
func (*EndScheduler) Kind() string { return "scheduler.end" }

// Apply implements fsm.Command.
func (c *EndScheduler) Apply(step *fsm.Step, s *State) (any, error) {
	return write(step, s, c.Scheduler.Entitlement, func(tx *txn) (any, error) {
		switch record := tx.Scheduler(c.Scheduler.Name); {
		case !record.Active || record.Fence != c.Fence:
		case !c.Lapsed:
			tx.setActive(record, false)
			tx.schedulerEvent("scheduler.resigned", record, "has resigned")
		case record.Renewals == c.Renewals:
			tx.setActive(record, false)
			tx.schedulerEvent("scheduler.lapsed", record, "has not renewed its lease of "+record.Lease.String())
		}
		return nil, nil
	})
}
