// Package shard is the state of one shard group: for each of its entitlements, the
// jobs, their tasks and operations, and its own copy of the machines granted to it.
// It never reads root's state, so it goes on while root has no leader. It checks
// decisions and does not make them: that is the control loops' work.
package shard

import (
	"fmt"
	"iter"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// The topics of a shard's changes. Each change names its entitlement.
const (
	// TopicJob changes with a job or its tasks.
	TopicJob fsm.Topic = "job"
	// TopicMachine changes with anything that a machine's status shows. Its name is the machine's id.
	TopicMachine fsm.Topic = "machine"
	// TopicAssignments changes with a machine's desired set. Its name is the machine's id.
	TopicAssignments fsm.Topic = "assignments"
	// TopicRoom changes when resources have been freed.
	TopicRoom fsm.Topic = "room"
	// TopicFleet changes when a machine arrives, goes down, returns or has new facts.
	TopicFleet fsm.Topic = "fleet"
)

// State is one immutable version of a shard's state.
type State struct {
	entitlements fsm.Map[string, *Entitlement]
}

// Store holds a shard's state.
type Store = fsm.Store[State]

// Command is a change to a shard's state.
type Command = fsm.Command[State]

// NewStore returns an empty store.
func NewStore() *Store {
	tables := []fsm.Table[State]{fsm.TableOf("entitlements", (*State).Entitlements, loadEntitlement)}
	for _, table := range entitlementTables {
		tables = append(tables, acrossEntitlements(table))
	}

	return fsm.NewStore(fsm.Schema[State]{
		Name: "shard",
		Fork: func(s *State) *State { return &State{entitlements: s.entitlements.Fork()} },
		Commands: []Command{
			&Adopt{}, &JudgeMachines{}, &Resume{},
			&SubmitJobs{}, &ScaleJob{}, &RestartJob{}, &StopJob{},
			&Plan{}, &RecordReports{},
		},
		Tables: tables,
	})
}

// Entitlement returns the named entitlement, or nil.
func (s *State) Entitlement(name string) *Entitlement { return s.entitlements.Get(name) }

// Entitlements yields the entitlements in the order of their names.
func (s *State) Entitlements() iter.Seq[*Entitlement] { return s.entitlements.Values() }

// Job returns a job and its entitlement, or nil for either that does not exist.
func (s *State) Job(id structs.JobID) (*Entitlement, *Job) {
	entitlement := s.Entitlement(id.Entitlement)
	if entitlement == nil {
		return nil, nil
	}
	return entitlement, entitlement.Job(id.Name)
}

// Machine returns the machine with the id and the entitlement that holds it, or nils.
func (s *State) Machine(id string) (*Entitlement, *Machine) {
	for entitlement := range s.Entitlements() {
		if machine := entitlement.Machine(id); machine != nil {
			return entitlement, machine
		}
	}
	return nil, nil
}

// entitlementRow is a row of one of an entitlement's tables.
type entitlementRow struct {
	Entitlement string `codec:"entitlement"`
	Row         []byte `codec:"row"`
}

func acrossEntitlements(table fsm.Table[Entitlement]) fsm.Table[State] {
	rows := func(s *State) iter.Seq[entitlementRow] {
		return func(yield func(entitlementRow) bool) {
			for entitlement := range s.Entitlements() {
				for row := range table.Save(entitlement) {
					if !yield(entitlementRow{Entitlement: entitlement.Name, Row: row}) {
						return
					}
				}
			}
		}
	}

	return fsm.TableOf(table.Name, rows, func(s *State, row entitlementRow) error {
		entitlement := s.Entitlement(row.Entitlement)
		if entitlement == nil {
			return fmt.Errorf("no entitlement is named %q", row.Entitlement)
		}
		return table.Load(entitlement, row.Row)
	})
}
