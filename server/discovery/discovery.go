// Package discovery says which of a job's tasks clients should use. Nothing registers or expires:
// the answer derives from the shard's state alone, and is the same on every server. It reads no
// clock, and must not know how the answer reaches a client.
package discovery

import (
	"cmp"
	"slices"
	"time"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// together is how close to the last loss another must be, for its task to count among a service's last endpoints.
// Machines that are cut off at once are judged one by one, while one that has been gone for long is likely dead.
const together = time.Minute

// Half is a job in one entitlement. Only a job that is moving has two.
type Half struct {
	Entitlement *shard.Entitlement
	Job         *shard.Job
}

// candidate is a task that was serving when it was last heard of.
type candidate struct {
	index, version int
	machine        *shard.Machine
	ports          []structs.Port
	unconfirmed    bool
}

// Endpoints returns a job's endpoints, in the order of their indexes.
func Endpoints(halves ...Half) []structs.Endpoint {
	chosen := choose(halves)
	slices.SortStableFunc(chosen, func(a, b candidate) int { return cmp.Compare(a.index, b.index) })

	endpoints := make([]structs.Endpoint, len(chosen))
	for i, c := range chosen {
		endpoints[i] = structs.Endpoint{
			Index: c.index, Address: c.machine.Address, Ports: map[string]int{},
			Machine: c.machine.Name, Version: c.version, Unconfirmed: c.unconfirmed,
		}
		for _, port := range c.ports {
			endpoints[i].Ports[port.Name] = port.Static
		}
	}
	return endpoints
}

// choose returns the tasks that are healthy or held or, with none, those that were lost last.
func choose(halves []Half) []candidate {
	var listed, lost []candidate
	for _, half := range halves {
		for index, task := range half.Job.Tasks() {
			switch c := half.candidate(index, task); {
			case len(c.ports) == 0:
			case !c.unconfirmed || (task.Placement.Unconfirmed && held(c.machine)):
				listed = append(listed, c)
			default:
				lost = append(lost, c)
			}
		}
	}

	if len(listed) > 0 {
		return listed
	}
	return lostLast(lost)
}

// candidate returns one with no ports if the task has nothing to offer.
func (h Half) candidate(index int, task *shard.Task) candidate {
	if task.Serving() {
		machine := h.Entitlement.Machine(task.Placement.Machine)
		return candidate{
			index: index, version: task.Version, machine: machine,
			ports: h.Job.PortsOf(task), unconfirmed: task.Placement.Unconfirmed || machine.CutOff(),
		}
	}

	// A machine that has returned stops what was given up, and one that has left may give its ports to another owner.
	if was := task.Stranded; was != nil && !h.Job.Stopped {
		if machine := h.Entitlement.Machine(was.Machine); machine != nil && machine.DownSince.Equal(was.DownSince) {
			return candidate{index: index, version: was.Version, machine: machine, ports: was.Ports, unconfirmed: true}
		}
	}
	return candidate{}
}

// held reports whether a mass loss keeps the machine's tasks listed. That goes on between its return and its reports.
func held(machine *shard.Machine) bool { return machine.Held || (!machine.Down() && machine.WasHeld) }

// lostLast keeps the tasks whose machines are back already, or were among the last to go.
func lostLast(lost []candidate) []candidate {
	var last time.Time
	for _, c := range lost {
		if c.machine.DownSince.After(last) {
			last = c.machine.DownSince
		}
	}

	return slices.DeleteFunc(lost, func(c candidate) bool {
		return c.machine.WrittenOff() || (c.machine.Down() && last.Sub(c.machine.DownSince) > together)
	})
}
