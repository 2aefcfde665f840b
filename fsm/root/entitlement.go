package root

import (
	"iter"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

const (
	// TopicEntitlement changes with an entitlement's spec, children or shard. With no name, it is a machine type that has changed.
	TopicEntitlement fsm.Topic = "entitlement"
	// TopicNeeds changes with what an entitlement waits for.
	TopicNeeds fsm.Topic = "needs"
)

// Entitlement is what an entitlement is promised, and which shard holds its jobs. A stored one is never changed.
type Entitlement struct {
	Name string `codec:"name"`
	// ID tells it from a deleted one of the same name, and Revision rises with its spec
	// and its children's. Both are values of the state's Sequence.
	ID       uint64              `codec:"id"`
	Revision uint64              `codec:"revision"`
	Spec     structs.Entitlement `codec:"spec"`
	// Children are in order. They are in their parent's shard.
	Children []string `codec:"children,omitempty"`
	// Promise is what the machines that it owns are measured by: its quotas or, if it has none, the sum of its children's.
	Promise []structs.Quota `codec:"promise,omitempty"`
	Needs   []Need          `codec:"needs,omitempty"`

	Shard string `codec:"shard"`
	// Epoch rises with each change of shard.
	Epoch uint64 `codec:"epoch"`
	// Migration is set while it is on its way to another. Setback says why the last one left it where it was.
	Migration *Migration `codec:"migration,omitempty"`
	Setback   string     `codec:"setback,omitempty"`
}

// Need is a kind of task that waits for a machine which its entitlement could take.
type Need struct {
	Resources structs.TaskResources `codec:"resources"`
	Require   []string              `codec:"require,omitempty"`
	// Loan says that a machine beyond the promise would do.
	Loan bool `codec:"loan,omitempty"`
}

// Counters order root's changes without a log index.
type Counters struct {
	// Sequence rises with each change to entitlements or to who has which machine. By it, a shard tells old readings of root from new.
	Sequence uint64 `codec:"sequence"`
	// Promises is the Sequence of the last change to any entitlement or machine type.
	Promises uint64 `codec:"promises"`
	// LastWindow is the number of the newest maintenance window.
	LastWindow uint64 `codec:"last_window,omitempty"`
}

var entitlementCommands = []Command{&ApplyEntitlements{}, &RemoveEntitlement{}}

var entitlementTable = fsm.MapTable("entitlements",
	func(s *State) *fsm.Map[string, *Entitlement] { return &s.entitlements },
	func(entitlement *Entitlement) string { return entitlement.Name })

var machineTypeTable = fsm.MapTable("machine_types",
	func(s *State) *fsm.Map[string, *structs.MachineType] { return &s.Machines.Grid.Types },
	func(machineType *structs.MachineType) string { return machineType.Name })

var counterTable = fsm.ValueTable("counters", func(s *State) *Counters { return &s.Counters })

// Entitlement returns the named entitlement, or nil.
func (s *State) Entitlement(name string) *Entitlement { return s.entitlements.Get(name) }

// Entitlements yields the entitlements in the order of their names.
func (s *State) Entitlements() iter.Seq[*Entitlement] { return s.entitlements.Values() }

// EntitlementsAfter yields, in order, the entitlements whose names come after name.
func (s *State) EntitlementsAfter(name string) iter.Seq2[string, *Entitlement] {
	return s.entitlements.After(name)
}

// MachineTypes yields the types that have been described, in the order of their names.
func (s *State) MachineTypes() iter.Seq[*structs.MachineType] { return s.Machines.Grid.Types.Values() }

// RRU returns the speed of one machine of the type.
func (s *State) RRU(machineType string) structs.RRU {
	if known := s.Machines.Grid.Types.Get(machineType); known != nil {
		return known.RRU
	}
	return structs.WholeRRU
}

// NoEntitlement returns the error for an entitlement that does not exist.
func NoEntitlement(name string) error {
	return structs.Errorf(structs.CodeNotFound, "entitlement %q does not exist: see `twine entitlement list`", name)
}

// putEntitlement stores the caller's own copy at a new revision.
func (s *State) putEntitlement(step *fsm.Step, record *Entitlement) {
	record.Revision = s.promisesChanged(step, record.Name)
	record.Promise = s.promiseOf(record)
	s.entitlements.Set(record.Name, record)
}

func (s *State) promisesChanged(step *fsm.Step, name string) uint64 {
	s.Sequence++
	s.Promises = s.Sequence
	step.Changed(fsm.Change{Topic: TopicEntitlement, Name: name})
	return s.Sequence
}

func (s *State) entitlementEvent(step *fsm.Step, kind, name, what string) {
	s.Events.Add(step, structs.Event{Type: kind, Entitlement: name, Message: "entitlement " + name + " " + what})
}
