package allocator

import (
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
)

// Indexes holds an index of machines for each owner in a shard, and one of the free machines,
// from one plan to the next. All that it holds can be rebuilt from the state. The zero value is ready.
type Indexes struct {
	mirrors map[string]*mirror
	pool    pool
}

// mirror is an index that equals its source, except in the machines that are in doubt.
type mirror struct {
	// index is nil until a plan needs it.
	index    *fleet.Index
	programs fleet.Programs
	policies map[string]fleet.Policy

	doubted []string
	inDoubt map[string]bool
}

// Notice must be given every change of shard.TopicMachine and shard.TopicTerms.
func (x *Indexes) Notice(changes fsm.Changes) {
	if changes.Everything {
		x.mirrors = nil
	}
	for _, change := range changes.List {
		switch m := x.mirrors[change.Entitlement]; {
		case m == nil:
		case change.Topic == shard.TopicMachine:
			m.doubt(change.Name)
		case change.Topic == shard.TopicTerms:
			m.policies = nil
		}
	}
}

// Forget drops the index of an owner that is gone.
func (x *Indexes) Forget(owner string) { delete(x.mirrors, owner) }

func (x *Indexes) mirrorOf(owner string) *mirror {
	if x.mirrors == nil {
		x.mirrors = map[string]*mirror{}
	}
	if x.mirrors[owner] == nil {
		x.mirrors[owner] = &mirror{}
	}
	return x.mirrors[owner]
}

func (m *mirror) doubt(machine string) {
	if m.index == nil || m.inDoubt[machine] {
		return
	}
	if m.inDoubt == nil {
		m.inDoubt = map[string]bool{}
	}
	m.inDoubt[machine] = true
	m.doubted = append(m.doubted, machine)
}

// resolve brings the machines in doubt in line with what find says of them.
func (m *mirror) resolve(find func(id string) (fleet.Machine, bool)) {
	for _, id := range m.doubted {
		if machine, belongs := find(id); belongs {
			m.index.Set(machine)
		} else {
			m.index.Remove(id)
		}
		delete(m.inDoubt, id)
	}
	m.doubted = m.doubted[:0]
}

func (m *mirror) catchUp(owner *shard.Entitlement) {
	if m.index == nil {
		m.index = build(owner)
	}
	m.resolve(func(id string) (fleet.Machine, bool) {
		if machine := owner.Machine(id); machine != nil {
			return describe(machine), true
		}
		return fleet.Machine{}, false
	})
}

// policy returns the default for a text that does not parse. The API refuses those, so it could only come from a newer server.
func (m *mirror) policy(text string) fleet.Policy {
	policy, known := m.policies[text]
	if !known && text != "" {
		if m.policies == nil {
			m.policies = map[string]fleet.Policy{}
		}
		policy, _ = fleet.ParsePolicy(text)
		m.policies[text] = policy
	}
	return policy
}

func build(owner *shard.Entitlement) *fleet.Index {
	index := fleet.New()
	for machine := range owner.Machines() {
		index.Set(describe(machine))
	}
	for member := range owner.Family() {
		for job := range member.Jobs() {
			if job.HoldsMachines() {
				index.Expect(&job.Newest().Spec.TaskSpec, job.Tally.Placed)
			}
		}
	}
	return index
}

func describe(machine *shard.Machine) fleet.Machine {
	return fleet.Machine{ID: machine.ID, Name: machine.Name, Facts: machine.Facts, Room: &machine.Room, Loan: machine.Loan}
}
