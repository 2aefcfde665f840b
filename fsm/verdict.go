package fsm

import "github.com/twine/twine/structs"

// Verdict is a leader's finding on whether a machine is alive. Root logs those on
// free machines, and a shard those on its own. Heartbeats are never logged.
type Verdict struct {
	Machine string `codec:"machine"`
	Down    bool   `codec:"down,omitempty"`
	// Held keeps a down machine's tasks from being replaced, because so many
	// machines vanished at once that the fault more likely lies in the network.
	Held bool `codec:"held,omitempty"`
	// Restarting says that the agent of a machine that is up has announced a restart. It
	// is logged so that later leaders wait for it too, until the next verdict.
	Restarting bool `codec:"restarting,omitempty"`
}

// Event returns the event that announces the verdict on the named machine.
func (v Verdict) Event(name string) structs.Event {
	event := structs.Event{Type: "machine.down", Machine: name, Message: "machine " + name + " is down"}
	switch {
	case !v.Down:
		event.Type, event.Message = "machine.up", "machine "+name+" is back"
	case v.Held:
		event.Message += ", with many others: its tasks are not replaced until `twine operator resume`"
	}
	return event
}
