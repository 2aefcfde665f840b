package shard

import (
	"iter"

	"github.com/twine/twine/fsm"
)

// Entitlement is all of one entitlement's state. Nothing in it depends on the shard
// or on a log index, so it can move between shards as one subtree.
type Entitlement struct {
	Name  string `codec:"name"`
	Epoch uint64 `codec:"epoch"`
	// LastID is the newest id given to a job, placement or operation.
	LastID uint64 `codec:"last_id"`

	Events fsm.Events `codec:"-"`

	jobs     fsm.Map[string, *Job]
	machines fsm.Map[string, *Machine]
	replies  fsm.Replies
	// wantedTasks is the sum of the jobs' counts.
	wantedTasks int
}

// entitlementTables lists all that an entitlement holds. Tasks come after the jobs
// and machines that they refer to.
var entitlementTables = []fsm.Table[Entitlement]{
	machineTable, jobTable, taskTable,
	fsm.EventsTable(func(e *Entitlement) *fsm.Events { return &e.Events }),
	fsm.RepliesTable(func(e *Entitlement) *fsm.Replies { return &e.replies }),
}

func loadEntitlement(s *State, row *Entitlement) error {
	s.entitlements.Set(row.Name, row)
	return nil
}

func (e *Entitlement) fork() *Entitlement {
	forked := *e
	forked.Events = e.Events.Fork()
	forked.jobs = e.jobs.Fork()
	forked.machines = e.machines.Fork()
	forked.replies = e.replies.Fork()
	return &forked
}

// Job returns the named job, or nil.
func (e *Entitlement) Job(name string) *Job { return e.jobs.Get(name) }

// Jobs yields the jobs in the order of their names.
func (e *Entitlement) Jobs() iter.Seq[*Job] { return e.jobs.Values() }

// JobsAfter yields, in order, the jobs whose names come after name.
func (e *Entitlement) JobsAfter(name string) iter.Seq2[string, *Job] { return e.jobs.After(name) }

// JobCount returns the number of jobs.
func (e *Entitlement) JobCount() int { return e.jobs.Len() }

// Machine returns the machine with the id, or nil.
func (e *Entitlement) Machine(id string) *Machine { return e.machines.Get(id) }

// Machines yields the machines in the order of their ids.
func (e *Entitlement) Machines() iter.Seq[*Machine] { return e.machines.Values() }
