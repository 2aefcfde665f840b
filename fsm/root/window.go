package root

import (
	"iter"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// TopicWindow changes with any maintenance window.
const TopicWindow fsm.Topic = "window"

// maxPastWindows is how many windows that are over are remembered.
const maxPastWindows = 100

// Window is the record of a maintenance window. Each of its machines has a copy of its Outage. A stored one is never changed.
type Window struct {
	Number uint64         `codec:"number"`
	Spec   structs.Window `codec:"spec"`
	// Members are the ids of its machines, until it is over. Some may have been removed.
	Members []string `codec:"members,omitempty"`
}

var windowCommands = []Command{&ScheduleWindow{}, &CancelWindow{}, &AdvanceWindow{}}

var windowTable = fsm.MapTable("windows",
	func(s *State) *fsm.Map[uint64, *Window] { return &s.windows },
	func(window *Window) uint64 { return window.Number })

// Window returns the window with the number, or nil.
func (s *State) Window(number uint64) *Window { return s.windows.Get(number) }

// Windows yields the windows in the order in which they were scheduled.
func (s *State) Windows() iter.Seq[*Window] { return s.windows.Values() }

// windowStates are those that time takes a window through.
var windowStates = []structs.WindowState{
	structs.WindowScheduled, structs.WindowPreparing, structs.WindowActive, structs.WindowReturning, structs.WindowComplete,
}

// turns returns when the window leaves each of windowStates.
func (w *Window) turns() [4]time.Time {
	spec := &w.Spec
	return [4]time.Time{spec.Start.Add(-spec.Lead.Std()), spec.Start, spec.End(), spec.End().Add(spec.Grace.Std())}
}

// Next returns the state that follows that of a window which is not over, and when it is due.
func (w *Window) Next() (structs.WindowState, time.Time) {
	at := slices.Index(windowStates, w.Spec.State)
	return windowStates[at+1], w.turns()[at]
}

// AdvanceWindow takes a window to its next state. It is skipped if that is another by now.
type AdvanceWindow struct {
	Number uint64              `codec:"number"`
	To     structs.WindowState `codec:"to"`
}

// Kind implements fsm.Command.
func (*AdvanceWindow) Kind() string { return "window.advance" }

// Apply implements fsm.Command.
func (c *AdvanceWindow) Apply(step *fsm.Step, s *State) (any, error) {
	if window := s.Window(c.Number); window != nil && !window.Spec.State.Over() {
		if next, _ := window.Next(); next == c.To {
			s.turnWindow(step, *window, next)
		}
	}
	return nil, nil
}

// CancelWindow calls off a window, or ends now one that has started. It answers with a structs.Window.
type CancelWindow struct {
	Number uint64 `codec:"number"`
}

// Kind implements fsm.Command.
func (*CancelWindow) Kind() string { return "window.cancel" }

// Apply implements fsm.Command.
func (c *CancelWindow) Apply(step *fsm.Step, s *State) (any, error) {
	return s.replies.Once(step, func() (any, error) {
		window, id := s.Window(c.Number), structs.WindowID(c.Number)
		switch {
		case window == nil:
			return nil, structs.Errorf(structs.CodeNotFound, "maintenance window %s does not exist: see `twine maintenance list`", id)
		case window.Spec.State == structs.WindowCancelled:
			return window.Spec, nil
		case window.Spec.State == structs.WindowReturning || window.Spec.State == structs.WindowComplete:
			return nil, structs.Errorf(structs.CodeConflict, "maintenance window %s has ended already", id)
		case window.Spec.State != structs.WindowActive:
			return s.turnWindow(step, *window, structs.WindowCancelled), nil
		}

		// Its machines may be silent, so they still get their grace.
		shortened := *window
		lasted := step.Now.Sub(window.Spec.Start).Truncate(time.Second)
		shortened.Spec.Duration = min(window.Spec.Duration, structs.Duration(max(0, lasted)))
		return s.turnWindow(step, shortened, structs.WindowReturning), nil
	})
}

var windowNews = map[structs.WindowState]structs.Event{
	structs.WindowScheduled: {Type: "maintenance.scheduled", Message: "is scheduled"},
	structs.WindowPreparing: {Type: "maintenance.preparing", Message: "is near, so its machines take no new tasks"},
	structs.WindowActive:    {Type: "maintenance.started", Message: "has started"},
	structs.WindowReturning: {Type: "maintenance.ended", Message: "has ended, and its machines are back in service"},
	structs.WindowComplete:  {Type: "maintenance.completed", Message: "is complete, and no task waits for its machines any longer"},
	structs.WindowCancelled: {Type: "maintenance.cancelled", Message: "is cancelled"},
}

// turnWindow stores a window in a new state, and tells its machines.
func (s *State) turnWindow(step *fsm.Step, window Window, state structs.WindowState) structs.Window {
	spec := &window.Spec
	spec.State = state
	for _, id := range window.Members {
		if machine := s.Machines.Get(id); machine != nil {
			s.Machines.SetOutage(step, machine, spec.Outage)
		}
	}

	event := windowNews[state]
	event.Message = "maintenance " + spec.ID + " " + event.Message
	if state == structs.WindowScheduled {
		event.Message += ": " + describeWindow(spec)
	}
	if len(spec.Selector.Names) == 1 {
		event.Machine = spec.Selector.Names[0]
	}
	s.Events.Add(step, event)

	if state.Over() {
		window.Members = nil
		s.forgetWindows()
	}
	s.putWindow(step, &window)
	return *spec
}

func (s *State) putWindow(step *fsm.Step, window *Window) {
	s.windows.Set(window.Number, window)
	step.Changed(fsm.Change{Topic: TopicWindow})
}

// forgetWindows makes room for one more window that is over.
func (s *State) forgetWindows() {
	past := slices.DeleteFunc(slices.Collect(s.Windows()), func(window *Window) bool { return !window.Spec.State.Over() })
	if len(past) >= maxPastWindows {
		s.windows.Delete(past[0].Number)
	}
}
