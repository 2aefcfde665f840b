package allocator

import (
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// Indexes holds an index of machines for each entitlement of a shard, from one plan to
// the next. All that it holds can be rebuilt from the state. The zero value is ready.
type Indexes struct {
	mirrors map[string]*mirror
}

// mirror is an index that equals its entitlement, except in the machines that are in doubt.
type mirror struct {
	// index is nil until a plan needs it.
	index    *fleet.Index
	programs fleet.Programs

	doubted []string
	inDoubt map[string]bool
}

// Notice must be given every change of shard.TopicMachine.
func (x *Indexes) Notice(changes fsm.Changes) {
	if changes.Everything {
		x.mirrors = nil
	}
	for _, change := range changes.List {
		if m := x.mirrors[change.Entitlement]; m != nil && change.Topic == shard.TopicMachine {
			m.doubt(change.Name)
		}
	}
}

// Begin returns an Allocator that has planned nothing. It ends the entitlement's last
// one, whose placings count from now on only if the entitlement has them.
func (x *Indexes) Begin(entitlement *shard.Entitlement, policy fleet.Policy) *Allocator {
	if x.mirrors == nil {
		x.mirrors = map[string]*mirror{}
	}
	if x.mirrors[entitlement.Name] == nil {
		x.mirrors[entitlement.Name] = &mirror{inDoubt: map[string]bool{}}
	}

	return &Allocator{
		entitlement: entitlement, mirror: x.mirrors[entitlement.Name], policy: policy,
		planned: map[string][]string{}, taken: map[string]bool{},
	}
}

func (m *mirror) doubt(machine string) {
	if m.index != nil && !m.inDoubt[machine] {
		m.inDoubt[machine] = true
		m.doubted = append(m.doubted, machine)
	}
}

func (m *mirror) catchUp(entitlement *shard.Entitlement) {
	if m.index == nil {
		m.index = build(entitlement)
	}

	for _, id := range m.doubted {
		if machine := entitlement.Machine(id); machine != nil {
			m.index.Set(describe(machine))
		} else {
			m.index.Remove(id)
		}
		delete(m.inDoubt, id)
	}
	m.doubted = m.doubted[:0]
}

func build(entitlement *shard.Entitlement) *fleet.Index {
	index := fleet.New()
	for machine := range entitlement.Machines() {
		index.Set(describe(machine))
	}
	for job := range entitlement.Jobs() {
		if job.Type() != structs.JobSystem {
			index.Expect(&job.Newest().Spec.TaskSpec, job.Tally.Placed)
		}
	}
	return index
}
