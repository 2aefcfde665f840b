package root

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// maxChildren bounds the children of one entitlement.
const maxChildren = 1000

// ApplyEntitlements creates or replaces entitlements and machine types, all or none. They are distinct,
// have their defaults and have been validated. It answers with a structs.ApplyResponse.
type ApplyEntitlements struct {
	Entitlements []structs.Entitlement `codec:"entitlements,omitempty"`
	MachineTypes []structs.MachineType `codec:"machine_types,omitempty"`
	// Basis is the state's Promises when they were checked against the fleet. If that has moved, the answer is CodeUnavailable.
	Basis uint64 `codec:"basis"`
	// Down are the shards that have no leader. They get a new entitlement only if no other suits it.
	Down []string `codec:"down,omitempty"`
}

// Kind implements fsm.Command.
func (*ApplyEntitlements) Kind() string { return "entitlement.apply" }

// Apply implements fsm.Command.
func (c *ApplyEntitlements) Apply(step *fsm.Step, s *State) (any, error) {
	// A retry is checked anew, so its basis is no part of the request.
	request := ApplyEntitlements{Entitlements: c.Entitlements, MachineTypes: c.MachineTypes}

	return s.replies.OnceFor(step, fsm.Marshal(request), func() (any, error) {
		if c.Basis != s.Promises {
			return nil, structs.Errorf(structs.CodeUnavailable, "other entitlements changed at the same moment: try again")
		}
		if err := s.CheckApply(c.Entitlements, c.MachineTypes); err != nil {
			return nil, err
		}

		response := structs.ApplyEntitlementsResponse{Entitlements: make([]structs.Applied, len(c.Entitlements)),
			MachineTypes: []structs.Applied{}}
		for _, machineType := range c.MachineTypes {
			applied := structs.Applied{Name: machineType.Name, Outcome: s.applyMachineType(step, machineType)}
			response.MachineTypes = append(response.MachineTypes, applied)
		}
		if len(c.MachineTypes) > 0 {
			s.Machines.Rewire(step)
		}

		loads := s.loads(c.Down)
		for _, children := range []bool{false, true} {
			for i, spec := range c.Entitlements {
				if (spec.Parent != "") == children {
					response.Entitlements[i] = structs.Applied{Name: spec.Name, Outcome: s.applyEntitlement(step, spec, loads)}
				}
			}
		}
		return response, nil
	})
}

// CheckApply says why entitlements and machine types do not suit those that exist. Servers ask before the log, and root again.
func (s *State) CheckApply(specs []structs.Entitlement, types []structs.MachineType) error {
	parentOf, born, total := map[string]string{}, map[string]int{}, s.entitlements.Len()
	for _, spec := range specs {
		if spec.Profile != "" && s.Profile(spec.Profile) == nil {
			return fmt.Errorf("entitlement %s: %w", spec.Name, NoProfile(spec.Profile))
		}
		parentOf[spec.Name] = spec.Parent
		if old := s.Entitlement(spec.Name); old == nil {
			born[spec.Parent]++
			total++
		} else if old.Spec.Parent != spec.Parent {
			return structs.Errorf(structs.CodeConflict,
				"entitlement %s cannot change its parent: make another, and move the jobs with `twine job move`", spec.Name)
		}
	}

	for _, spec := range specs {
		if spec.Parent == "" {
			continue
		}
		grandparent, known := parentOf[spec.Parent]
		children := born[spec.Parent]
		if parent := s.Entitlement(spec.Parent); parent != nil {
			grandparent, known, children = parent.Spec.Parent, true, children+len(parent.Children)
		}

		switch {
		case !known:
			return structs.Errorf(structs.CodeNotFound, "entitlement %s has the parent %q, which does not exist", spec.Name, spec.Parent)
		case grandparent != "":
			return structs.Errorf(structs.CodeInvalid,
				"entitlement %s has the parent %s, which is a child itself: use %s", spec.Name, spec.Parent, grandparent)
		case children > maxChildren:
			return structs.Errorf(structs.CodeTooLarge,
				"entitlement %s would have %d children, and the limit is %d", spec.Parent, children, maxChildren)
		}
	}

	if total > structs.MaxEntitlements {
		return structs.Errorf(structs.CodeTooLarge, "there would be %d entitlements, and the limit is %d", total, structs.MaxEntitlements)
	}
	return s.checkMachineTypes(types)
}

func (s *State) checkMachineTypes(types []structs.MachineType) error {
	total := s.Machines.Grid.Types.Len()
	for _, machineType := range types {
		if s.Machines.Grid.Types.Get(machineType.Name) == nil {
			total++
		}
	}
	if total > structs.MaxMachineTypes {
		return structs.Errorf(structs.CodeTooLarge, "there would be %d machine types, and the limit is %d", total, structs.MaxMachineTypes)
	}
	return nil
}

func (s *State) applyMachineType(step *fsm.Step, machineType structs.MachineType) structs.Outcome {
	old := s.Machines.Grid.Types.Get(machineType.Name)
	if old != nil && reflect.DeepEqual(*old, machineType) {
		return structs.OutcomeUnchanged
	}

	s.Machines.Grid.Types.Set(machineType.Name, &machineType)
	s.promisesChanged(step, "")
	s.Events.Add(step, structs.Event{
		Type:    "machine.updated",
		Message: "machines of type " + machineType.Name + " now count as " + machineType.RRU.String() + " rru",
	})

	if old == nil {
		return structs.OutcomeCreated
	}
	return structs.OutcomeUpdated
}

func (s *State) applyEntitlement(step *fsm.Step, spec structs.Entitlement, loads loads) structs.Outcome {
	record, outcome := Entitlement{Name: spec.Name, ID: s.Sequence + 1, Epoch: 1}, structs.OutcomeCreated
	parent := s.Entitlement(spec.Parent)

	switch old := s.Entitlement(spec.Name); {
	case old == nil:
		if parent != nil {
			record.Shard, record.Epoch = parent.Shard, parent.Epoch
		} else {
			record.Shard = loads.choose(s, &spec)
		}
		s.entitlementEvent(step, "entitlement.created", spec.Name, "was created")
	case bytes.Equal(fsm.Marshal(old.Spec), fsm.Marshal(spec)):
		return structs.OutcomeUnchanged
	default:
		record, outcome = *old, structs.OutcomeUpdated
		s.entitlementEvent(step, "entitlement.updated", spec.Name, "was updated")
	}

	record.Spec = spec
	s.putEntitlement(step, &record)
	if parent != nil {
		changed := *parent
		changed.Children = slices.Compact(slices.Sorted(slices.Values(append(slices.Clone(parent.Children), spec.Name))))
		s.putEntitlement(step, &changed)
	}
	return outcome
}
