package peer

// Hold takes the place of the desired sets while a restored cluster waits to be resumed. The agent
// keeps the sets that it has, with their generation, and reports every placement again.
type Hold struct{}

// InventoryCall asks what a machine has. The agent answers with one Inventory.
type InventoryCall struct{}

// Inventory is what a machine has, for a cluster that has been restored from a snapshot.
type Inventory struct {
	// Stamp is that of its owner's set, or zero. Generation is the highest that any set has had.
	Stamp      Stamp  `codec:"stamp"`
	Generation uint64 `codec:"generation"`

	Tasks   []InventoryTask `codec:"tasks,omitempty"`
	Volumes []Volume        `codec:"volumes,omitempty"`

	// ProfileSerial and ProfileHash are those of its newest ProfileTarget and of its settings.
	ProfileSerial uint64 `codec:"profile_serial,omitempty"`
	ProfileHash   string `codec:"profile_hash"`
}

// InventoryTask is one placement.
type InventoryTask struct {
	// Assignment has no APIKey. Of a run that is in no set, it has only the task and the placement.
	Assignment Assignment `codec:"assignment"`
	Fleet      bool       `codec:"fleet,omitempty"`
	// PID is 0 while it has no process, and Report has no sequence if the agent has yet to judge it.
	PID    int    `codec:"pid,omitempty"`
	Report Report `codec:"report"`
}
