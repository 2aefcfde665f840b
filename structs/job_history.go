package structs

import "time"

// MaxHistory is how many of its newest versions a job remembers. Its proven version is kept beside them.
const MaxHistory = 10

// VersionOutcome says what became of one version of a job.
type VersionOutcome string

// The outcomes of a version.
const (
	VersionRolling VersionOutcome = "rolling"
	// VersionProven means that its rollout completed with tasks that were healthy or, for batch, succeeded. Nothing changes that later.
	VersionProven VersionOutcome = "proven"
	VersionHalted VersionOutcome = "halted"
	// VersionReverted means that it halted, and the job went back to the proven version by itself.
	VersionReverted VersionOutcome = "reverted"
	// VersionUnproven means that it was overtaken or stopped before its rollout ended, or had no tasks.
	VersionUnproven VersionOutcome = "unproven"
)

// JobVersion is one entry of a job's history.
type JobVersion struct {
	// Version counts from 1.
	Version   int       `json:"version"`
	CreatedAt time.Time `json:"created_at"`
	// CopyOf is the version whose spec a revert gave to this one.
	CopyOf int `json:"copy_of,omitempty"`

	Outcome VersionOutcome `json:"outcome"`
	// Reason is why it halted, and EndedAt is when it was proven or halted.
	Reason  string    `json:"reason,omitempty"`
	EndedAt time.Time `json:"ended_at,omitzero"`

	// Changes are the differences from the next entry of the history. The last has none.
	Changes []FieldChange `json:"changes"`
	// Spec has no count, which is not versioned.
	Spec Job `json:"spec"`
}

// RevertJobRequest makes a new version with the spec of an earlier one.
type RevertJobRequest struct {
	// Version is by default the last proven one whose spec differs from the newest.
	Version int `json:"version,omitempty"`
}

// Revert tells of a version that failed, and that the job left by itself.
type Revert struct {
	// From is the version that failed, and Revision is the Rollout that it failed in.
	From     int `json:"from"`
	Revision int `json:"revision"`
	// To is the proven version, whose spec the job has again.
	To int `json:"to"`
	// Reason is why the rollout halted.
	Reason string `json:"reason"`
	// Exit is how the task that halted the rollout last failed, if it did exit.
	Exit *Exit `json:"exit,omitempty"`
}
