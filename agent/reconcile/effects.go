package reconcile

import (
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// Effects is what a step wants done.
type Effects struct {
	// Store is to be made durable and answered with StoreDone. It comes alone:
	// whatever rests on it follows that answer.
	Store *Stored

	// Start must each be answered by a RunChanged or a StartFailed. One that has
	// had no answer is repeated after a RunsListed, so it must do nothing to a
	// run that exists. The calls for one placement must reach the supervisor in order.
	Start []Launch
	// Stop is repeated until the run is seen to be stopping.
	Stop []Stop
	// Suspend is repeated until the run is seen to be so.
	Suspend []Suspension
	// Forget lists ended runs that a later attempt has replaced.
	Forget []Key
	// Remove lists placements, each by one of its runs, that are over for good
	// and have no process. All their runs are to be forgotten, and their files deleted.
	Remove []Key

	// AskForLeases wants a peer.LeaseRequest sent on the open stream. Extend is for the supervisor. Both may be dropped.
	AskForLeases bool
	Extend       []Extension

	// Switch is to be carried out. No other follows until it is done or has failed.
	Switch *Switch

	// Watch and Unwatch begin and end the probing of runs that have checks or templates.
	Watch   []Watch
	Unwatch []Key

	// Reports are messages for the open stream. They may be dropped.
	Reports []peer.Reports

	// Wake is when to step again if nothing happens, or zero for never. It replaces the last one.
	Wake time.Time
}

// Launch is a run with all that is needed to start it.
type Launch struct {
	Key  Key
	Spec *structs.TaskSpec
	// Ports are the numbers of the spec's ports, in its order.
	Ports []int
	// GPUs are the numbers of its devices.
	GPUs []int
	// Volumes are the ids of the spec's volumes, in its order.
	Volumes []uint64
	// Count is the job's size when the task was placed.
	Count int
	// APIKey is what the token of a task with an API identity derives from.
	APIKey []byte
	// Fleet says that the task is of a fleet job. Any other runs under the Grant.
	Fleet bool
	Grant Grant
	// LeaseUntil is when a run with a lease must end, on the boot clock, unless that is extended.
	LeaseUntil time.Duration
	// Again says that the run has been asked for before, and may hold its ports already.
	Again bool
}

// Holding returns what the run takes, which is to come back in each Run.
func (l Launch) Holding() Holding {
	holding := Holding{
		Ports: l.Ports, GPUs: l.GPUs, Reserved: l.Spec.Resources.Reserved(), Images: imagesOf(l.Spec), Fleet: l.Fleet, Grant: l.Grant,
		Exclusive: l.Spec.Resources.Exclusive,
	}
	if l.Spec.Opportunistic {
		holding.Reserved, holding.Reclaimed = structs.Resources{}, l.Spec.Resources.Slack()
	}
	return holding
}

// PortsByName pairs the spec's ports with their numbers.
func (l Launch) PortsByName() map[string]int {
	ports := make(map[string]int, len(l.Ports))
	for i := range min(len(l.Ports), len(l.Spec.Ports)) {
		ports[l.Spec.Ports[i].Name] = l.Ports[i]
	}
	return ports
}

// Watch is a run whose checks are to be probed, and whose templates are to be kept up to date.
type Watch struct {
	Launch

	StartedAt time.Time
}

// Stop ends a run. Its exit is to carry the cause and, unless it is empty, the message.
type Stop struct {
	Key     Key
	Cause   structs.ExitCause
	Message string
}
