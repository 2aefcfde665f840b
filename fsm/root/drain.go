package root

import (
	"cmp"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/structs"
)

var drainCommands = []Command{&CordonMachines{}, &DrainMachines{}, &UndrainMachines{}, &RemoveMachines{}}

// changeMachines runs an operator's change on all the selected machines or on none, once
// for its idempotency key. It answers with a structs.MachineChange.
func (s *State) changeMachines(
	step *fsm.Step, selector structs.MachineSelector, change func(*machineChange, *broker.Machine) error,
) (any, error) {
	return s.replies.Once(step, func() (any, error) {
		selected, err := s.Machines.Select(selector)
		if err != nil {
			return nil, err
		}

		var answer structs.MachineChange
		news := &machineChange{step: step, state: s}
		for _, machine := range selected {
			if err := change(news, machine); err != nil {
				return nil, err
			}
			answer.Machines = append(answer.Machines, machine.Name)
		}
		news.keepSidelineLimit()
		news.sumUp()
		return answer, nil
	})
}

// operatorsOwn returns what an operator has said of the machine, with the reason if that is given.
func operatorsOwn(machine *broker.Machine, reason string, now time.Time) structs.Unavailability {
	own, found := machine.Unavailable.From(structs.SourceOperator)
	if !found {
		own = structs.Unavailability{Source: structs.SourceOperator, Since: now}
	}
	own.Reason = cmp.Or(reason, own.Reason)
	return own
}

// raise stores an unavailability, and reports whether that changes anything.
func (n *machineChange) raise(machine *broker.Machine, raised structs.Unavailability) bool {
	if old, _ := machine.Unavailable.From(raised.Source); string(fsm.Marshal(old)) == string(fsm.Marshal(raised)) {
		return false
	}
	n.state.Machines.SetUnavailable(n.step, machine, machine.Unavailable.With(raised))
	return true
}

func because(reason string) string {
	if reason == "" {
		return ""
	}
	return ": " + reason
}

// CordonMachines keeps new tasks off machines. A drain that is under way goes on.
type CordonMachines struct {
	Request structs.CordonMachinesRequest `codec:"request"`
}

// Kind implements fsm.Command.
func (*CordonMachines) Kind() string { return "machine.cordon" }

// Apply implements fsm.Command.
func (c *CordonMachines) Apply(step *fsm.Step, s *State) (any, error) {
	return s.changeMachines(step, c.Request.MachineSelector, func(news *machineChange, machine *broker.Machine) error {
		if own := operatorsOwn(machine, c.Request.Reason, step.Now); news.raise(machine, own) {
			news.event("machine.cordoned", machine, machine.Owner, "was cordoned"+because(own.Reason))
		}
		return nil
	})
}

// DrainMachines cordons machines, and has their owners move their tasks away and release them.
type DrainMachines struct {
	Request structs.DrainMachinesRequest `codec:"request"`
}

// Kind implements fsm.Command.
func (*DrainMachines) Kind() string { return "machine.drain" }

// Apply implements fsm.Command.
func (c *DrainMachines) Apply(step *fsm.Step, s *State) (any, error) {
	return s.changeMachines(step, c.Request.MachineSelector, func(news *machineChange, machine *broker.Machine) error {
		own := operatorsOwn(machine, c.Request.Reason, step.Now)
		switch {
		case c.Request.NoDeadline:
			own.Deadline = time.Time{}
		case c.Request.Deadline != nil:
			own.Deadline = step.Now.Add(c.Request.Deadline.Std())
		case !own.Drain:
			own.Deadline = step.Now.Add(structs.DefaultDrainDeadline.Std())
		}
		own.Drain, own.Fleet = true, own.Fleet || c.Request.Fleet

		switch {
		case !news.raise(machine, own):
		case machine.Owner == "":
			news.event("machine.drained", machine, "", "is drained, since it was free"+because(own.Reason))
		case own.Deadline.IsZero():
			news.event("machine.draining", machine, machine.Owner, "is draining, with no deadline"+because(own.Reason))
		default:
			until := own.Deadline.UTC().Format(time.RFC3339)
			news.event("machine.draining", machine, machine.Owner, "is draining, with its deadline at "+until+because(own.Reason))
		}
		return nil
	})
}

// UndrainMachines ends an operator's cordon or drain, and forgives a failed switch. What other sources have raised stays.
type UndrainMachines struct {
	Selector structs.MachineSelector `codec:"selector"`
}

// Kind implements fsm.Command.
func (*UndrainMachines) Kind() string { return "machine.undrain" }

// Apply implements fsm.Command.
func (c *UndrainMachines) Apply(step *fsm.Step, s *State) (any, error) {
	return s.changeMachines(step, c.Selector, func(news *machineChange, machine *broker.Machine) error {
		if rest := machine.Unavailable.Without(structs.SourceOperator); len(rest) < len(machine.Unavailable) {
			s.Machines.SetUnavailable(step, machine, rest)
			news.event("machine.undrained", machine, machine.Owner, "is no longer cordoned")
		}
		news.retry(s.Machines.Get(machine.ID))
		return nil
	})
}
