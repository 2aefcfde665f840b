package structs

import (
	"strconv"
	"strings"
	"time"
)

// The defaults and limits of maintenance windows.
const (
	DefaultWindowLead  = Duration(10 * time.Minute)
	DefaultWindowGrace = Duration(2 * time.Minute)
	// maxWindowSpan bounds each of a window's lead, duration and grace, and MaxWindowNotice the time to its start.
	maxWindowSpan   = Duration(7 * 24 * time.Hour)
	MaxWindowNotice = Duration(366 * 24 * time.Hour)
	// MaxWindowsOfMachine bounds those of one machine that are not over.
	MaxWindowsOfMachine = 8
)

// Loss is what machines lose in a window.
type Loss string

// The losses.
const (
	LosesNetwork Loss = "network"
	LosesPower   Loss = "power"
)

// WindowState is how far a window has come.
type WindowState string

// The states of a window, in their order. Only one that has not started can be cancelled outright.
const (
	// WindowScheduled only tells controllers.
	WindowScheduled WindowState = "scheduled"
	// WindowPreparing lasts for the lead. The machines take no new tasks, and theirs move or stop.
	WindowPreparing WindowState = "preparing"
	WindowActive    WindowState = "active"
	// WindowReturning lasts for the grace. The machines are in service, and tasks wait for those that are still down.
	WindowReturning WindowState = "returning"
	WindowComplete  WindowState = "complete"
	WindowCancelled WindowState = "cancelled"
)

// Closed reports whether the window keeps its machines out of service.
func (s WindowState) Closed() bool { return s == WindowPreparing || s == WindowActive }

// Over reports whether the window has no more effect.
func (s WindowState) Over() bool { return s == WindowComplete || s == WindowCancelled }

// MaintenanceAction is what a task does about a window.
type MaintenanceAction string

// The actions.
const (
	ActionMove MaintenanceAction = "move"
	// ActionStop keeps the task's place, where it starts again afterwards.
	ActionStop MaintenanceAction = "stop"
	// ActionStay runs through a loss of network. Before a loss of power it is ActionStop at the last moment.
	ActionStay MaintenanceAction = "stay"
)

// Outage is a window as each of its machines has it.
type Outage struct {
	// ID is "mw-N".
	ID    string      `json:"id"`
	State WindowState `json:"state"`
	// Start is when the loss begins, and Duration how long it lasts.
	Start    time.Time `json:"start"`
	Duration Duration  `json:"duration"`
	Loses    Loss      `json:"loses"`
	// Reason is the one that the operator gave.
	Reason string `json:"reason,omitempty"`
}

// End returns when the machines are to be back.
func (o Outage) End() time.Time { return o.Start.Add(o.Duration.Std()) }

// Outages are the windows of one machine that are not over, in the order of their starts.
type Outages []Outage

// Closed reports whether a window keeps the machine out of service now.
func (o Outages) Closed() bool {
	window := o.Current()
	return window != nil && window.State.Closed()
}

// Current returns the window that is in force, from its lead to its grace, or nil.
func (o Outages) Current() *Outage {
	for i := len(o) - 1; i >= 0; i-- {
		if o[i].State != WindowScheduled {
			return &o[i]
		}
	}
	return nil
}

// Excuse reports whether a window accounts for the machine's silence at the time.
func (o Outages) Excuse(now time.Time) bool {
	current := o.Current()
	return current != nil && (current.State != WindowPreparing || !now.Before(current.Start))
}

// Window is a planned loss of some machines' network or power.
type Window struct {
	Outage

	// Lead is how long before the start tasks begin to leave, and Grace how long after the end they wait for their machine.
	Lead     Duration        `json:"lead"`
	Grace    Duration        `json:"grace"`
	Selector MachineSelector `json:"selector"`
	// Machines is how many it covers.
	Machines  int       `json:"machines"`
	CreatedAt time.Time `json:"created_at"`
}

// TaskMaintenance is the next window of a task's machine, and what the task does about it.
type TaskMaintenance struct {
	Outage

	Action MaintenanceAction `json:"action"`
	// Chosen says that the job's controller chose the action, which is otherwise the default.
	Chosen bool `json:"chosen,omitempty"`
}

// ScheduleMaintenanceRequest schedules a window.
type ScheduleMaintenanceRequest struct {
	CordonMachinesRequest

	// Start is when it begins, or else After is the time until then. 0 is now.
	Start time.Time `json:"start,omitzero"`
	After *Duration `json:"after,omitempty"`
	// Duration is how long the loss lasts.
	Duration Duration `json:"duration"`
	Loses    Loss     `json:"loses"`
	// Lead is how long before the start tasks begin to leave, and Grace how long after the end they wait for their machine.
	Lead  *Duration `json:"lead,omitempty"`
	Grace *Duration `json:"grace,omitempty"`
}

// Validate refuses a request that must not be stored.
func (r ScheduleMaintenanceRequest) Validate() error {
	if r.Start.IsZero() == (r.After == nil) {
		return invalid("give either a start, or after: the time until the start")
	}
	if r.Loses != LosesNetwork && r.Loses != LosesPower {
		return invalid(`what the machines lose must be "network" or "power", not %s`, quote(string(r.Loses)))
	}

	var p problems
	checkRange(&p, "duration", r.Duration, Duration(time.Second), maxWindowSpan)
	if r.After != nil {
		checkRange(&p, "after", *r.After, 0, MaxWindowNotice)
	}
	if r.Lead != nil {
		checkRange(&p, "lead", *r.Lead, 0, maxWindowSpan)
	}
	if r.Grace != nil {
		checkRange(&p, "grace", *r.Grace, 0, maxWindowSpan)
	}
	if err := p.first(); err != nil {
		return err
	}
	return r.CordonMachinesRequest.Validate()
}

// WindowID returns the id of the window with the number.
func WindowID(number uint64) string { return "mw-" + strconv.FormatUint(number, 10) }

// ParseWindowID returns the number in a window's id.
func ParseWindowID(id string) (uint64, error) {
	number, err := strconv.ParseUint(strings.TrimPrefix(id, "mw-"), 10, 64)
	if err != nil || WindowID(number) != id {
		return 0, invalid("%s is not the id of a maintenance window, such as mw-3", quote(id))
	}
	return number, nil
}
