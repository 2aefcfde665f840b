package structs

import "time"

// Snapshot describes a snapshot of a cluster.
type Snapshot struct {
	Cluster string    `json:"cluster"`
	TakenAt time.Time `json:"taken_at"`
	// Server took it, and ran the release Version.
	Server       string `json:"server"`
	Version      string `json:"version"`
	FeatureLevel int    `json:"feature_level"`

	Shards       []string `json:"shards"`
	Entitlements int      `json:"entitlements"`
	Machines     int      `json:"machines"`
	Jobs         int      `json:"jobs"`
	// Tasks counts those that are placed.
	Tasks   int `json:"tasks"`
	Secrets int `json:"secrets"`
	Volumes int `json:"volumes"`
}

// Recovery is what resuming a restored cluster would do.
type Recovery struct {
	// Held says that the cluster has been restored, and waits to be resumed. Otherwise the rest is empty.
	Held bool `json:"held"`
	// Plan names the tasks that would be stopped or replaced. A FinishRecoveryRequest must repeat it.
	Plan string `json:"plan,omitempty"`
	// TakenAt is when the snapshot was taken.
	TakenAt time.Time `json:"taken_at,omitzero"`

	// Tasks are those that agents report, whether or not the snapshot has them.
	Tasks    []RecoveredTask    `json:"tasks"`
	Starts   []RecoveryStart    `json:"starts"`
	Machines []RecoveredMachine `json:"machines"`
	Volumes  []RecoveredVolume  `json:"volumes"`
	Silent   []SilentMachine    `json:"silent"`
}

// RecoveryAction is what resuming does with a task or a volume.
type RecoveryAction string

// The actions of a recovery.
const (
	// RecoveryKeep leaves a task as the snapshot has it, and RecoveryAdopt takes on a task or volume that is newer.
	RecoveryKeep  RecoveryAction = "keep"
	RecoveryAdopt RecoveryAction = "adopt"
	// RecoveryReplace and RecoveryRetire stop a task through the gate, with and without a successor.
	RecoveryReplace RecoveryAction = "replace"
	RecoveryRetire  RecoveryAction = "retire"
	// RecoveryStop stops a task at once, since no job can hold it.
	RecoveryStop RecoveryAction = "stop"
	// RecoveryLeave leaves a volume on its disk with no record, and RecoveryMiss is for a record whose volume was deleted.
	RecoveryLeave RecoveryAction = "leave"
	RecoveryMiss  RecoveryAction = "miss"
)

// Disrupts reports whether the action ends a task's process.
func (a RecoveryAction) Disrupts() bool {
	return a == RecoveryReplace || a == RecoveryRetire || a == RecoveryStop
}

// RecoveredTask is a task as its agent reports it.
type RecoveredTask struct {
	TaskID
	Machine string `json:"machine"`
	// PID is 0 while it has no process.
	PID    int            `json:"pid"`
	Action RecoveryAction `json:"action"`
	// Reason says why it gets that action.
	Reason string `json:"reason,omitempty"`
}

// RecoveryStart counts the tasks of a job that no machine has.
type RecoveryStart struct {
	JobID
	// Tasks is how many would be started.
	Tasks int `json:"tasks"`
}

// RecoveredMachine is a machine that goes to the entitlement whose tasks or volumes it has. From is empty for a free one.
type RecoveredMachine struct {
	Name string `json:"name"`
	// From is its entitlement in the snapshot, and To the one that it goes to.
	From string `json:"from"`
	To   string `json:"to"`
}

// RecoveredVolume is a volume about which the snapshot and its machine differ.
type RecoveredVolume struct {
	TaskID
	Name    string         `json:"name"`
	Machine string         `json:"machine"`
	Action  RecoveryAction `json:"action"`
	// Reason says why it gets that action.
	Reason string `json:"reason,omitempty"`
}

// SilentMachine is one whose agent has not said what it runs.
type SilentMachine struct {
	Name string `json:"name"`
	// Down says that it has been declared so. Any other may be about to answer.
	Down bool `json:"down"`
	// Tasks counts those that the snapshot has there.
	Tasks int `json:"tasks"`
}

// FinishRecoveryRequest resumes a restored cluster.
type FinishRecoveryRequest struct {
	// Plan is that of the Recovery which the caller has seen. If that has changed, the answer is CodeConflict.
	Plan string `json:"plan"`
}
