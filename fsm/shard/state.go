// Package shard is the state of one shard group: for each of its entitlements, the
// jobs, their tasks and operations, and its own copy of the machines granted to it.
// It never reads root's state, so it goes on while root has no leader. It checks
// decisions and does not make them: that is the control loops' work.
package shard

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// The topics of a shard's changes. Each change names its entitlement. For those about machines, that is their owner.
const (
	// TopicTerms changes when an entitlement arrives, changes, is closed or goes.
	TopicTerms fsm.Topic = "terms"
	// TopicJob changes with a job or its tasks.
	TopicJob fsm.Topic = "job"
	// TopicMachine changes with anything that a machine's status shows. Its name is the machine's id.
	TopicMachine fsm.Topic = "machine"
	// TopicAssignments changes with a machine's desired set. Its name is the machine's id.
	TopicAssignments fsm.Topic = "assignments"
	// TopicRoom changes when resources have been freed.
	TopicRoom fsm.Topic = "room"
	// TopicOffer changes when a machine offers more to opportunistic tasks.
	TopicOffer fsm.Topic = "offer"
	// TopicMachineSet changes when a machine arrives, leaves, goes down, returns or has new facts or terms.
	TopicMachineSet fsm.Topic = "fleet"
	// TopicStanding changes with TopicMachineSet, for each machine concerned. Its name is the machine's id.
	TopicStanding fsm.Topic = "standing"
	// TopicHandoff changes with what root must be told of a machine. Its name is the machine's id.
	TopicHandoff fsm.Topic = "handoff"
	// TopicTransit changes with an owner's way from one shard to another.
	TopicTransit fsm.Topic = "transit"
)

// State is one immutable version of a shard's state.
type State struct {
	// RootSeen is root's sequence at the newest reading of it that has been adopted.
	RootSeen uint64

	accounts fsm.Map[string, *Account]
	transits fsm.Map[string, *Transit]
}

// Store holds a shard's state.
type Store = fsm.Store[State]

// Command is a change to a shard's state.
type Command = fsm.Command[State]

var rootSeenTable = fsm.ValueTable("root_seen", func(s *State) *uint64 { return &s.RootSeen })

var accountTable = fsm.MapTable("entitlements",
	func(s *State) *fsm.Map[string, *Account] { return &s.accounts },
	func(account *Account) string { return account.Name })

// familyTables hold all of a state's entitlements, for a snapshot and for a migration alike.
var familyTables = func() []fsm.Table[State] {
	tables := []fsm.Table[State]{accountTable}
	for _, table := range entitlementTables {
		tables = append(tables, acrossEntitlements(table))
	}
	return tables
}()

// NewStore returns an empty store.
func NewStore() *Store {
	return fsm.NewStore(fsm.Schema[State]{
		Name: "shard",
		Fork: func(s *State) *State {
			return &State{RootSeen: s.RootSeen, accounts: s.accounts.Fork(), transits: s.transits.Fork()}
		},
		Commands: []Command{
			&Adopt{}, &CloseEntitlement{}, &JudgeMachines{}, &Resume{}, &EndLeases{}, &PassLeases{},
			&SubmitJobs{}, &ScaleJob{}, &RestartJob{}, &StopJob{}, &RevertJob{}, &PromoteJob{}, &PrepareImages{}, &NoteSession{},
			&MoveJob{}, &OpenMove{}, &JoinMove{}, &StopHalf{}, &InformGiver{}, &ReleaseTasks{}, &TakeTasks{}, &EndMove{},
			&Plan{}, &Consult{}, &ForceJob{}, &RecordReports{}, &JoinFleet{}, &LeaveFleet{}, &DropFromFleet{},
			&PutSecret{}, &DeleteSecret{}, &ResealSecrets{}, &InferTraits{},
			&RegisterScheduler{}, &RenewScheduler{}, &EndScheduler{}, &CommitChoices{},
			&DeleteVolumes{}, &RecordVolumes{}, &LaunchJob{}, &Relocate{}, &SuggestRebalance{},
			&RecordUsage{}, &RecordLoads{}, &AutoscaleJob{}, &RightsizeJob{},
			&Freeze{}, &Stage{}, &Seal{}, &EndTransit{}, &BeginRestore{}, &Disown{}, &Readopt{},
			&SetOffers{}, &SuspendJob{},
		},
		Tables: slices.Concat([]fsm.Table[State]{rootSeenTable}, familyTables, []fsm.Table[State]{transitTable}),
	})
}

// Entitlement returns the named entitlement, or nil.
func (s *State) Entitlement(name string) *Entitlement { return s.handle(s.accounts.Get(name)) }

// Has reports whether the shard has the named entitlement.
func (s *State) Has(name string) bool { return s.accounts.Get(name) != nil }

// EpochOf returns the epoch of an entitlement that the shard has.
func (s *State) EpochOf(name string) uint64 { return s.accounts.Get(name).Epoch }

func (s *State) handle(account *Account) *Entitlement {
	owner := account
	if account != nil && account.Spec.Parent != "" {
		owner = s.accounts.Get(account.Spec.Parent)
	}
	if owner == nil {
		return nil
	}
	return &Entitlement{Account: account, MachineSet: &owner.set, Owner: owner, state: s}
}

// Entitlements yields the entitlements in the order of their names.
func (s *State) Entitlements() iter.Seq[*Entitlement] {
	return func(yield func(*Entitlement) bool) {
		for account := range s.accounts.Values() {
			if entitlement := s.handle(account); entitlement != nil && !yield(entitlement) {
				return
			}
		}
	}
}

// Owners yields the entitlements that are not children, in the order of their names.
func (s *State) Owners() iter.Seq[*Entitlement] {
	return func(yield func(*Entitlement) bool) {
		for account := range s.accounts.Values() {
			if account.Spec.Parent == "" && !yield(s.handle(account)) {
				return
			}
		}
	}
}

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
	for account := range s.accounts.Values() {
		if machine := account.set.Machine(id); machine != nil {
			return s.handle(account), machine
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

	across := fsm.TableOf(table.Name, rows, func(s *State, row entitlementRow) error {
		return s.loadInto(row.Entitlement, func(e *Entitlement) error { return table.Load(e, row.Row) })
	})
	if table.Prepare != nil {
		across.Prepare = func(data []byte) fsm.Loader[State] {
			var row entitlementRow
			err := fsm.Unmarshal(data, &row)
			name, load := row.Entitlement, table.Prepare(row.Row)
			return func(s *State) error { return cmp.Or(err, s.loadInto(name, load)) }
		}
	}
	return across
}

func (s *State) loadInto(name string, load fsm.Loader[Entitlement]) error {
	entitlement := s.Entitlement(name)
	if entitlement == nil {
		return fmt.Errorf("no entitlement is named %q", name)
	}
	return load(entitlement)
}
