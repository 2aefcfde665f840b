package supervisor

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/twine/twine/structs"
)

// Visit is a user's session in a run: a command or, without one, a connection to a port. It is
// the first request on a connection of its own, so that a slow reader holds up nothing else.
type Visit struct {
	Key  Key                  `json:"key"`
	Exec *structs.ExecRequest `json:"exec,omitempty"`
	Port int                  `json:"port,omitempty"`
}

// visitLink is either end of a Visit's connection.
type visitLink struct {
	conn    net.Conn
	reader  messageReader
	sending sync.Mutex
}

func (l *visitLink) Send(message structs.SessionMessage) error {
	l.sending.Lock()
	defer l.sending.Unlock()
	return writeMessage(l.conn, message)
}

func (l *visitLink) Receive() (message structs.SessionMessage, err error) {
	err = l.reader.read(&message)
	return message, err
}

// Visit opens a session, which lasts until ctx ends. A refusal is its first message.
func (c *Client) Visit(ctx context.Context, visit Visit) (structs.SessionLink, error) {
	if _, err := c.connected(ctx); err != nil {
		return nil, err
	}
	conn, err := dial(ctx, c.config.Dir)
	if err != nil {
		return nil, err
	}

	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return &visitLink{conn: conn, reader: newMessageReader(conn)}, writeMessage(conn, request{Visit: &visit})
}

// Sample is what a run used at one moment.
type Sample struct {
	// At is on the BootClock.
	At time.Duration `json:"at_ns"`
	// CPUTime is a running total, which may fall when a process exits.
	CPUTime   time.Duration `json:"cpu_time_ns"`
	Memory    structs.Bytes `json:"memory"`
	Processes int           `json:"processes"`
	// CPUMax is the run's own limit, and Cap a lower one that is in force. Zero is none.
	CPUMax structs.CPU `json:"cpu_max,omitempty"`
	Cap    structs.CPU `json:"cap,omitempty"`
	// Throttled is a running total of the periods in which either held the run back.
	Throttled time.Duration `json:"throttled_ns,omitempty"`
}

// Sample returns an entry for each key, which is nil unless the run is running.
func (c *Client) Sample(ctx context.Context, keys []Key) ([]*Sample, error) {
	session, err := c.connected(ctx)
	if err != nil {
		return nil, err
	}

	answer, err := session.call(ctx, request{Sample: keys})
	if err == nil && len(answer.Samples) != len(keys) {
		err = structs.Errorf(structs.CodeInternal, "the supervisor gave %d samples for %d runs", len(answer.Samples), len(keys))
	}
	return answer.Samples, err
}
