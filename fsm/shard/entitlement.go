package shard

import (
	"iter"
	"maps"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// Account is all of one entitlement's state. Nothing in it depends on the shard or on
// a log index, so with those of its children it can move between shards as one subtree.
type Account struct {
	Terms

	// ClosedRevision is the revision at which a user deleted it. Any later one opens it again.
	ClosedRevision uint64 `codec:"closed_revision,omitempty"`
	// LastID is the newest id given to a job, placement or operation.
	LastID uint64 `codec:"last_id"`

	// Schedulers are in the order of their names. An owner has the Reservations of its whole family. Neither list is changed in place.
	Schedulers   []Scheduler   `codec:"schedulers,omitempty"`
	Reservations []Reservation `codec:"reservations,omitempty"`

	Events fsm.Events `codec:"-"`

	jobs    fsm.Map[string, *Job]
	secrets fsm.Map[string, *Secret]
	volumes fsm.Map[string, *Volume]
	replies fsm.Replies
	// summaries and loads are by the names of their jobs.
	summaries fsm.Map[string, *Summary]
	loads     fsm.Map[string, *Loads]
	// wantedTasks is the sum of the jobs' counts.
	wantedTasks int
	// usage is that of its own tasks.
	usage usage
	// set stays empty in a child.
	set MachineSet
}

// Terms is the shard's copy of root's record of an entitlement.
type Terms struct {
	Name     string              `codec:"name"`
	ID       uint64              `codec:"id"`
	Epoch    uint64              `codec:"epoch"`
	Revision uint64              `codec:"revision"`
	Spec     structs.Entitlement `codec:"spec"`
	Children []string            `codec:"children,omitempty"`
}

// Entitlement is an account together with the machines that its jobs run on, in one version of the state.
type Entitlement struct {
	*Account
	*MachineSet

	// Owner is the account that holds the machines: its parent's, or its own.
	Owner *Account
	state *State
}

// entitlementTables lists all that an account holds. Tasks and volumes come after the jobs and machines that they refer to.
var entitlementTables = []fsm.Table[Entitlement]{
	machineTable, releaseTable, secretTable, volumeTable, jobTable, taskTable, summaryTable, loadsTable,
	fsm.EventsTable(func(e *Entitlement) *fsm.Events { return &e.Events }),
	fsm.RepliesTable(func(e *Entitlement) *fsm.Replies { return &e.replies }),
}

func (a *Account) fork() *Account {
	forked := *a
	forked.Events = a.Events.Fork()
	forked.jobs, forked.summaries, forked.loads = a.jobs.Fork(), a.summaries.Fork(), a.loads.Fork()
	forked.secrets, forked.volumes = a.secrets.Fork(), a.volumes.Fork()
	forked.replies = a.replies.Fork()
	forked.usage = maps.Clone(a.usage)
	forked.set = a.set.fork()
	return &forked
}

// Closed reports whether the entitlement is being deleted.
func (a *Account) Closed() bool { return a.ClosedRevision != 0 && a.ClosedRevision == a.Revision }

// Job returns the named job, or nil.
func (a *Account) Job(name string) *Job { return a.jobs.Get(name) }

// Jobs yields the jobs in the order of their names.
func (a *Account) Jobs() iter.Seq[*Job] { return a.jobs.Values() }

// JobsAfter yields, in order, the jobs whose names come after name.
func (a *Account) JobsAfter(name string) iter.Seq2[string, *Job] { return a.jobs.After(name) }

// JobCount returns the number of jobs.
func (a *Account) JobCount() int { return a.jobs.Len() }

// IsChild reports whether the entitlement is a quota on another's machines.
func (e *Entitlement) IsChild() bool { return e.Account != e.Owner }

// Promised reports whether the entitlement is a child with a quota, which promises it room on its parent's machines.
func (e *Entitlement) Promised() bool { return e.IsChild() && len(e.Spec.Quotas) > 0 }

// Family yields the entitlements that share its machines: their owner, and then its children.
func (e *Entitlement) Family() iter.Seq[*Entitlement] {
	return func(yield func(*Entitlement) bool) {
		if !yield(e.state.handle(e.Owner)) {
			return
		}
		for _, name := range e.Owner.Children {
			if child := e.Relative(name); child != nil && child.Owner == e.Owner && !yield(child) {
				return
			}
		}
	}
}

// Relative returns the named entitlement of the same state, or nil.
func (e *Entitlement) Relative(name string) *Entitlement {
	if name == e.Name {
		return e
	}
	return e.state.Entitlement(name)
}

// JobOf returns the job of a task that is on one of the entitlement's machines.
func (e *Entitlement) JobOf(ref structs.TaskID) *Job {
	return e.state.accounts.Get(ref.Entitlement).Job(ref.Job)
}

// Pins reports whether the entitlement's tasks may run in the machine's datacenter.
func (e *Entitlement) Pins(facts *structs.Facts) bool {
	return e.PinsDatacenter(facts.Topology.Region, facts.Topology.Datacenter)
}

// PinsDatacenter reports whether the entitlement's tasks may run in the datacenter.
func (e *Entitlement) PinsDatacenter(region, datacenter string) bool {
	return e.Spec.Pins(region, datacenter) && e.Owner.Spec.Pins(region, datacenter)
}

// MaxPriority returns the highest priority that the entitlement's jobs may have.
func (e *Entitlement) MaxPriority() int { return min(*e.Spec.MaxPriority, *e.Owner.Spec.MaxPriority) }

// Priority returns a job's priority, which a ceiling that has been lowered since brings down with it.
func (e *Entitlement) Priority(job *Job) int {
	return min(*job.Newest().Spec.Priority, e.MaxPriority())
}
