package stream

import "github.com/twine/twine/api/peer"

// Recovery deals with servers that have been restored from a snapshot.
type Recovery interface {
	// Held is called like the methods of a Handler.
	Held()
	// Inventory returns false if the agent does not know yet.
	Inventory() (peer.Inventory, bool)
}

// sendInventory sends none rather than one that may lack a task.
func (c *callbacks) sendInventory(conn *peer.Conn) error {
	if inventory, whole := c.config.Recovery.Inventory(); whole {
		return conn.Send(inventory, peer.StreamTimeout)
	}
	return nil
}
