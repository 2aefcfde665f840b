package root

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/structs"
)

// maxWindows bounds the windows that are not over.
const maxWindows = 1000

// ScheduleWindow plans a window on all the selected machines or on none. It answers with a structs.Window.
type ScheduleWindow struct {
	Request structs.ScheduleMaintenanceRequest `codec:"request"`
}

// Kind implements fsm.Command.
func (*ScheduleWindow) Kind() string { return "window.schedule" }

// Apply implements fsm.Command.
func (c *ScheduleWindow) Apply(step *fsm.Step, s *State) (any, error) {
	return s.replies.Once(step, func() (any, error) {
		window, err := c.window(s, step.Now)
		if err != nil {
			return nil, err
		}
		selected, err := s.Machines.Select(c.Request.MachineSelector)
		if err != nil {
			return nil, err
		}

		for _, machine := range selected {
			if err := s.checkWindow(&window, machine); err != nil {
				return nil, err
			}
			window.Members = append(window.Members, machine.ID)
		}
		window.Spec.Machines, s.LastWindow = len(selected), window.Number
		return s.turnWindow(step, window, structs.WindowScheduled), nil
	})
}

func (c *ScheduleWindow) window(s *State, now time.Time) (Window, error) {
	request, number := &c.Request, s.LastWindow+1
	start := request.Start.UTC()
	if request.After != nil {
		start = now.Add(request.After.Std()).UTC()
	}

	pending := 0
	for window := range s.Windows() {
		if !window.Spec.State.Over() {
			pending++
		}
	}
	switch {
	case start.Before(now):
		return Window{}, structs.Errorf(structs.CodeInvalid, "the start, %s, has passed: it is %s", stamp(start), stamp(now))
	case start.Sub(now) > structs.MaxWindowNotice.Std():
		return Window{}, structs.Errorf(structs.CodeInvalid, "the start, %s, is more than a year away", stamp(start))
	case pending >= maxWindows:
		return Window{}, structs.Errorf(structs.CodeTooLarge, "%d maintenance windows are planned, which is the limit", pending)
	}

	// A lead that reached into the past would only clash with windows that are over by now.
	lead := min(*cmp.Or(request.Lead, new(structs.DefaultWindowLead)), structs.Duration(start.Sub(now)))
	return Window{Number: number, Spec: structs.Window{
		Outage: structs.Outage{
			ID: structs.WindowID(number), Start: start, Duration: request.Duration, Loses: request.Loses, Reason: request.Reason,
		},
		Lead: lead, Grace: *cmp.Or(request.Grace, new(structs.DefaultWindowGrace)), Selector: request.MachineSelector, CreatedAt: now,
	}}, nil
}

// checkWindow says why a machine cannot have the window. Those of a machine never overlap, so that one governs at a time.
func (s *State) checkWindow(window *Window, machine *broker.Machine) error {
	if len(machine.Outages) >= structs.MaxWindowsOfMachine {
		return structs.Errorf(structs.CodeTooLarge,
			"machine %s has %d maintenance windows, which is the limit", machine.Name, len(machine.Outages))
	}

	own := window.turns()
	for _, outage := range machine.Outages {
		number, _ := structs.ParseWindowID(outage.ID) // Root made it.
		if other := s.Window(number).turns(); own[0].Before(other[3]) && other[0].Before(own[3]) {
			return structs.Errorf(structs.CodeConflict,
				"machine %s has maintenance %s from %s to %s, and this window is from %s to %s, each with its lead and grace: "+
					"choose another time, shorten the lead or the grace, or cancel %[2]s",
				machine.Name, outage.ID, stamp(other[0]), stamp(other[3]), stamp(own[0]), stamp(own[3]))
		}
	}
	return nil
}

// joinWindows gives a new machine the windows of its place and labels that have yet to end.
func (s *State) joinWindows(step *fsm.Step, id string) {
	for _, window := range slices.Collect(s.Windows()) {
		spec, machine := &window.Spec, s.Machines.Get(id)
		ahead := spec.State == structs.WindowScheduled || spec.State.Closed()
		if machine == nil || !ahead || len(spec.Selector.Names) > 0 || len(window.Members) >= structs.MaxSelectedMachines {
			continue
		}
		if matches, err := spec.Selector.Matcher(); err != nil || !matches(machine.Facts) || s.checkWindow(window, machine) != nil {
			continue
		}

		grown := *window
		grown.Members = append(slices.Clip(window.Members), id)
		grown.Spec.Machines++
		s.putWindow(step, &grown)
		s.Machines.SetOutage(step, machine, spec.Outage)
	}
}

func describeWindow(spec *structs.Window) string {
	who := fmt.Sprintf("%d machines lose their", spec.Machines)
	if spec.Machines == 1 {
		who = "1 machine loses its"
	}
	return fmt.Sprintf("%s %s at %s, for %s%s", who, spec.Loses, stamp(spec.Start), spec.Duration, because(spec.Reason))
}

func stamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }
