package peer

import (
	"time"

	"github.com/twine/twine/structs"
)

// sessionSilence is how long a machine may send nothing in a session. Its supervisor sends keep-alives far more often.
const sessionSilence = 15 * time.Second

// SessionCall opens a session in a run: a command or, without one, a connection to a port. Both ends then
// send structs.SessionMessage frames, and either ends the session by closing the connection.
type SessionCall struct {
	Run  TaskRun              `codec:"run"`
	Exec *structs.ExecRequest `codec:"exec,omitempty"`
	Port int                  `codec:"port,omitempty"`
	// TokenName is that of the caller's token, for the agent's log.
	TokenName string `codec:"token_name"`
}

// SessionLink is the structs.SessionLink of a connection on which a SessionCall was made.
type SessionLink struct{ Conn *Conn }

// Send has no timeout, since the reader may be a person with a pager, or a command that is busy.
func (l SessionLink) Send(message structs.SessionMessage) error { return l.Conn.Send(message, 0) }

// Receive fails if the other end is a machine and falls silent.
func (l SessionLink) Receive() (message structs.SessionMessage, err error) {
	var timeout time.Duration
	if l.Conn.Identity().Role == RoleMachine {
		timeout = sessionSilence
	}
	err = l.Conn.Receive(&message, timeout)
	return message, err
}

// UsageCall has the agent measure runs for the structs.UsageWindow. It answers with one UsageResult.
type UsageCall struct {
	Runs []TaskRun `codec:"runs"`
}

// UsageResult has an entry for each run of the call, which is nil if that does not run, or else a Problem.
type UsageResult struct {
	Used    []*structs.Usage `codec:"used,omitempty"`
	Problem string           `codec:"problem,omitempty"`
}
