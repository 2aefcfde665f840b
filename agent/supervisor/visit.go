package supervisor

import (
	"context"
	"net"
	"sync"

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
