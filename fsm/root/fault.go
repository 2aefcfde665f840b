package root

import (
	"slices"
	"strings"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/structs"
)

// ReportFaults records which of a machine's health checks fail, and takes it out of service or puts it back.
type ReportFaults struct {
	Machine string          `codec:"machine"`
	Faults  []structs.Fault `codec:"faults,omitempty"`
}

// Kind implements fsm.Command.
func (*ReportFaults) Kind() string { return "machine.report_faults" }

// Apply implements fsm.Command.
func (c *ReportFaults) Apply(step *fsm.Step, s *State) (any, error) {
	machine := s.Machines.Get(c.Machine)
	if machine == nil || slices.Equal(machine.Faults, c.Faults) {
		return nil, nil
	}

	news := &machineChange{step: step, state: s}
	if machine = s.Machines.SetFaults(step, machine, c.Faults); len(c.Faults) > 0 {
		news.event("machine.unhealthy", machine, machine.Owner, "fails a health check: "+reasonOf(c.Faults))
	} else {
		news.event("machine.healthy", machine, machine.Owner, "passes its health checks again")
	}

	if machine.Sidelined() {
		news.sideline(machine, len(c.Faults) > 0)
	}
	news.keepSidelineLimit()
	return nil, nil
}

// keepSidelineLimit has as many faulty machines out of service as may be. It follows each change of faults or of the fleet's size.
func (n *machineChange) keepSidelineLimit() {
	for machine := n.state.Machines.Misjudged(); machine != nil; machine = n.state.Machines.Misjudged() {
		n.sideline(machine, !machine.Sidelined())
	}
}

// sideline takes a machine out of service for its faults, or ends that. Such a drain has no deadline, so it overrides nothing.
func (n *machineChange) sideline(machine *broker.Machine, out bool) {
	if !out {
		n.state.Machines.SetUnavailable(n.step, machine, machine.Unavailable.Without(structs.SourceHealth))
		n.event("machine.undrained", machine, machine.Owner, "is no longer cordoned for its health")
		return
	}

	raised, was := machine.Unavailable.From(structs.SourceHealth)
	if !was {
		raised = structs.Unavailability{Source: structs.SourceHealth, Since: n.step.Now}
	}
	raised.Reason = reasonOf(machine.Faults)
	raised.Drain = slices.ContainsFunc(machine.Faults, func(fault structs.Fault) bool { return fault.Drain })

	if n.raise(machine, raised); raised.Drain {
		n.event("machine.draining", machine, machine.Owner, "is draining for its health, with no deadline")
	} else {
		n.event("machine.cordoned", machine, machine.Owner, "was cordoned for its health")
	}
}

func reasonOf(faults []structs.Fault) string {
	reasons := make([]string, len(faults))
	for i, fault := range faults {
		reasons[i] = fault.Reason
	}
	return strings.Join(reasons, "; ")
}
