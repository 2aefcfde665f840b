package fsm

import (
	"io"
	"time"
)

// Machine is a replicated state machine, as the consensus layer sees it.
type Machine interface {
	// Apply applies committed entries in order, and returns the encoded answer to
	// each. Readers see the new state before it returns. An error means that this
	// replica cannot understand the log, and must stop rather than diverge.
	Apply(entries []Entry) (answers [][]byte, err error)

	// Applied returns the index of the newest entry that the state includes, also
	// after a Restore. It may be called beside Apply.
	Applied() uint64

	// Snapshot captures the state at once. The returned function writes it out,
	// and may run beside Apply.
	Snapshot() func(w io.Writer) error

	// Restore replaces the state with a snapshot. On an error the state is untouched.
	Restore(r io.Reader) error
}

// Entry is one committed command.
type Entry struct {
	Index uint64
	Term  uint64
	// Time is the leader's when it appended the entry. With one clock behind all stored times, the
	// leader can compare them with its own however far the other servers' clocks are off.
	Time time.Time
	Data []byte
}
