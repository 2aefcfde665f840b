package stream

import (
	"context"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// callSession leaves the count of callbacks while it lasts. Sessions have a bound of their own, and must not crowd out TaskControl.
func (c *callbacks) callSession(ctx context.Context, conn *peer.Conn, call peer.SessionCall) error {
	c.count.Add(-1)
	defer c.count.Add(1)

	link := peer.SessionLink{Conn: conn}
	err := c.config.ServeSession(ctx, call, link)
	if err != nil {
		_ = conn.Send(structs.SessionMessage{Error: structs.AsError(err)}, peer.StreamTimeout)
	}

	// To close with input unread would reset the connection, and lose output that the server has yet to read.
	for {
		if _, closed := link.Receive(); closed != nil {
			return err
		}
	}
}
