package structs

import (
	"cmp"
	"strings"
	"time"
	"unicode"
)

const (
	// DefaultDrainDeadline is how long a drain honours budgets, unless it is told otherwise.
	DefaultDrainDeadline = Duration(10 * time.Minute)
	// MaxNamedMachines bounds the names in a MachineSelector.
	MaxNamedMachines = 1000
	// MaxSelectedMachines bounds the machines that one may match.
	MaxSelectedMachines = 10_000
	// MaxReasonBytes bounds the reason for a cordon or drain.
	MaxReasonBytes = 200
)

// MachineSelector picks machines: by their names, or else those that have all the labels and are at the place.
type MachineSelector struct {
	// Names cannot be given with the other two.
	Names []string `json:"names,omitempty"`
	// Labels must all be the machine's, with the same values.
	Labels map[string]string `json:"labels,omitempty"`
	// Topology is a prefix, "us-east/dc1", or named levels, "dc=dc1,rack=r7".
	Topology string `json:"topology,omitempty"`
}

// Validate refuses a selector that is malformed, or that would pick every machine by saying nothing.
func (s MachineSelector) Validate() error {
	filters := len(s.Labels) > 0 || s.Topology != ""
	switch {
	case len(s.Names) == 0 && !filters:
		return invalid("no machine is selected: give names, labels or a topology")
	case len(s.Names) > 0 && filters:
		return invalid("give either names, or labels and a topology, but not both")
	case len(s.Names) > MaxNamedMachines:
		return Errorf(CodeTooLarge, "%d machines are named, over the limit of %d: name fewer at a time", len(s.Names), MaxNamedMachines)
	}

	for _, name := range s.Names {
		if err := ValidateMemberName("machine", name); err != nil {
			return err
		}
	}
	_, err := s.Matcher()
	return cmp.Or(err, ValidateLabels(s.Labels))
}

// Matcher returns the test of the selector's labels and topology.
func (s MachineSelector) Matcher() (func(*Facts) bool, error) {
	var place Topology
	if s.Topology != "" {
		var err error
		if place, err = parseLevels(s.Topology); err != nil {
			return nil, err
		}
		if place == (Topology{}) {
			return nil, invalid("topology %s names no level", quote(s.Topology))
		}
	}

	return func(facts *Facts) bool {
		for name, wanted := range s.Labels {
			if value, has := facts.Labels[name]; !has || value != wanted {
				return false
			}
		}
		return facts.Topology.within(place)
	}, nil
}

// CordonMachinesRequest keeps new tasks off machines.
type CordonMachinesRequest struct {
	MachineSelector

	// Reason is shown with the machines, and is at most 200 bytes.
	Reason string `json:"reason,omitempty"`
}

// Validate refuses a request that must not be stored.
func (r CordonMachinesRequest) Validate() error {
	if len(r.Reason) > MaxReasonBytes || strings.ContainsFunc(r.Reason, unicode.IsControl) {
		return invalid("the reason must be one line of at most %d bytes", MaxReasonBytes)
	}
	return r.MachineSelector.Validate()
}

// DrainMachinesRequest cordons machines, and moves their tasks away.
type DrainMachinesRequest struct {
	CordonMachinesRequest

	// Deadline is the time until the tasks that are left are stopped regardless; 0 is at once. Without
	// it or NoDeadline, a drain that is under way keeps its own, and a new one has DefaultDrainDeadline.
	Deadline   *Duration `json:"deadline,omitempty"`
	NoDeadline bool      `json:"no_deadline,omitempty"`
	// Fleet stops the tasks of fleet jobs too, last of all.
	Fleet bool `json:"fleet,omitempty"`
}

// Validate refuses a request that must not be stored.
func (r DrainMachinesRequest) Validate() error {
	if r.Deadline != nil && (r.NoDeadline || *r.Deadline < 0) {
		return invalid("give either a deadline of 0 or more, or no_deadline")
	}
	return r.CordonMachinesRequest.Validate()
}

// UndrainMachinesRequest ends the cordon or drain of machines.
type UndrainMachinesRequest struct {
	MachineSelector
}

// RemoveMachinesRequest removes machines that are down or drained, all or none.
type RemoveMachinesRequest struct {
	MachineSelector
}

// MachineChange answers a request about some machines.
type MachineChange struct {
	// Machines are the names of all that were selected, in order.
	Machines []string `json:"machines"`
	// Closed are those that an undrain leaves out of service, for their health, a window or their removal.
	Closed []string `json:"closed,omitempty"`
}
