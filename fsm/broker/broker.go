// Package broker is the record of machines: who they are, and which entitlement
// owns each. It is part of root's state, and knows nothing of tasks or shards.
package broker

import (
	"iter"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// TopicMachine changes with a machine's record. The change's name is its id.
const TopicMachine fsm.Topic = "machine"

// TopicGrant changes with it if the machine has an owner, which the change names too.
const TopicGrant fsm.Topic = "grant"

// TopicRecall changes when a machine ceases to be on its way to the named entitlement, whose promise then has room again.
const TopicRecall fsm.Topic = "recall"

// Machine is one machine's record. A stored one is never changed, only replaced.
type Machine struct {
	ID string `codec:"id"`
	// KeyID is the one key that may speak for the machine.
	KeyID    string    `codec:"key_id"`
	JoinedAt time.Time `codec:"joined_at"`
	// GossipPool is the number of the pool that it gossips in.
	GossipPool int `codec:"gossip_pool"`

	Name    string         `codec:"name"`
	Address string         `codec:"address"`
	Facts   *structs.Facts `codec:"facts"`
	// FormerAddress is where it was before its address last changed.
	FormerAddress string `codec:"former_address,omitempty"`
	// Revision rises with each change to the name, address or facts.
	Revision uint64 `codec:"revision"`

	// Owner is the entitlement that the machine is granted to, or empty.
	Owner string `codec:"owner,omitempty"`
	// Epoch rises with each change of owner.
	Epoch uint64 `codec:"epoch"`
	// Loan says that it is beyond its owner's promise, and may be recalled.
	Loan   bool    `codec:"loan,omitempty"`
	Recall *Recall `codec:"recall,omitempty"`
	// Anchored says that it holds volumes, and so stays with its owner until an operator deletes them.
	Anchored bool `codec:"anchored,omitempty"`
	// Share is what fleet jobs take of it, or nil.
	Share *fit.Share `codec:"share,omitempty"`
	// Power is nil unless it is in a power domain that has a limit.
	Power *fit.Power `codec:"power,omitempty"`
	// Unavailable says why it takes no new tasks, whoever owns it.
	Unavailable structs.Unavailabilities `codec:"unavailable,omitempty"`
	// Outages are its maintenance windows.
	Outages structs.Outages `codec:"outages,omitempty"`
	// Amendments rises with each change within a grant to its loan, recall, share, power, unavailability or outages.
	Amendments uint64 `codec:"amendments,omitempty"`
	// Closures rises with each change to Unavailable or Outages, and with each release while it is unavailable.
	Closures uint64 `codec:"closures,omitempty"`

	// Profiled is nil until it is first given a profile. Host reads it.
	Profiled *Host `codec:"host,omitempty"`
	// Faults are its agent's health checks that fail.
	Faults []structs.Fault `codec:"faults,omitempty"`
	// DownSince is set while a free machine is down. An owner's shard keeps its own
	// verdict, and passes it on once the machine's tasks may be replaced.
	DownSince time.Time `codec:"down_since,omitempty"`
	// Restarting says that a free machine's agent has announced a restart, and has not been heard since.
	Restarting bool `codec:"restarting,omitempty"`
}

// Machines holds the records and their indexes. The zero value is empty.
type Machines struct {
	Grid Grid

	byID   fsm.Map[string, *Machine]
	byName fsm.Map[string, *Machine]
	free   fsm.Map[string, *Machine]
	pools  pools

	recalled fsm.Map[string, *Machine]
	accounts fsm.Map[string, account]
	removals removals
	faulty   faulty
}

// Fork returns a copy that can be changed.
func (m *Machines) Fork() Machines {
	return Machines{
		Grid: m.Grid.fork(), byID: m.byID.Fork(), byName: m.byName.Fork(), free: m.free.Fork(), pools: m.pools.fork(),
		recalled: m.recalled.Fork(), accounts: m.accounts.Fork(), removals: m.removals.fork(), faulty: m.faulty.fork(),
	}
}

// Get returns the machine with the id, or nil.
func (m *Machines) Get(id string) *Machine { return m.byID.Get(id) }

// Named returns the machine with the name, or nil.
func (m *Machines) Named(name string) *Machine { return m.byName.Get(name) }

// All yields the machines in the order of their ids.
func (m *Machines) All() iter.Seq[*Machine] { return m.byID.Values() }

// NamedAfter yields, in order, the machines whose names come after name.
func (m *Machines) NamedAfter(name string) iter.Seq2[string, *Machine] { return m.byName.After(name) }

// Free yields the machines that have no owner.
func (m *Machines) Free() iter.Seq[*Machine] { return m.free.Values() }

// FreeAfter yields, in order, the machines that have no owner and whose ids come after id.
func (m *Machines) FreeAfter(id string) iter.Seq2[string, *Machine] { return m.free.After(id) }

// Len returns the number of machines.
func (m *Machines) Len() int { return m.byID.Len() }

// FreeCount returns the number of machines that have no owner.
func (m *Machines) FreeCount() int { return m.free.Len() }

func (m *Machines) put(step *fsm.Step, machine *Machine) {
	if old := m.byID.Get(machine.ID); old != nil && old.Recall != nil && old.Recall.For != "" && machine.Recall != old.Recall {
		step.Changed(fsm.Change{Topic: TopicRecall, Name: old.Recall.For})
	}
	m.store(machine)
	step.Changed(fsm.Change{Topic: TopicMachine, Name: machine.ID})
	if machine.Owner != "" {
		step.Changed(fsm.Change{Topic: TopicGrant, Entitlement: machine.Owner, Name: machine.ID})
	}
}

// Load stores a record that has been read from a snapshot.
func (m *Machines) Load(machine *Machine) {
	machine.Facts = fsm.Intern(machine.Facts)
	m.store(machine)
}

func (m *Machines) store(machine *Machine) {
	if old := m.byID.Get(machine.ID); old == nil {
		m.pools.add(machine.GossipPool, machine.ID)
	} else {
		m.count(old, -1)
		m.Grid.count(old, -1)
		if old.Name != machine.Name {
			m.byName.Delete(old.Name)
		}
	}
	m.count(machine, +1)
	m.Grid.count(machine, +1)

	m.byID.Set(machine.ID, machine)
	m.byName.Set(machine.Name, machine)
	list(&m.free, machine, machine.Owner == "")
	list(&m.recalled, machine, machine.Recall != nil)
	m.faulty.note(machine)
}

func list(index *fsm.Map[string, *Machine], machine *Machine, belongs bool) {
	if belongs {
		index.Set(machine.ID, machine)
	} else {
		index.Delete(machine.ID)
	}
}
