package reconcile

import (
	"time"

	"github.com/twine/twine/api/peer"
)

// Event is something that has happened to the agent.
type Event interface {
	apply(r *Reconciler, now time.Time)
}

// StreamOpened says that reports can be sent, and that earlier ones may have been lost.
type StreamOpened struct{}

// StreamClosed says that reports cannot be sent.
type StreamClosed struct{}

// Received is a desired set from a stream, with all its specs. The reconciler
// keeps the set, and neither side may change it.
type Received struct{ Desired *peer.Desired }

// Acked is the servers' answer to reports.
type Acked struct{ Acks []peer.Ack }

// RunsListed is every run that a supervisor has, as told on each connection to
// one. Nothing is started or stopped before the first.
type RunsListed struct{ Runs []Run }

// RunChanged is the new state of one run.
type RunChanged struct{ Run Run }

// StartFailed says that the supervisor did not take on a run.
type StartFailed struct {
	Key     Key
	Message string
}

// Checked is the result of one probe of a watched run.
type Checked struct {
	Key Key
	// Check is the check's position in the spec.
	Check int
	// Failure is the reason, or empty for a pass.
	Failure string
}

// StoreDone answers Effects.Store.
type StoreDone struct {
	// Problem says in a sentence why the state was not stored, or is empty.
	Problem string
}
