package supervisor

import (
	"time"

	"github.com/twine/twine/structs"
)

// Phase is how far a run has come. It only moves forward, and may skip steps.
type Phase string

// The phases, in order.
const (
	PhaseStarting Phase = "starting"
	PhaseRunning  Phase = "running"
	// PhaseStopping means that a stop was asked for, or that the main process has
	// gone and the others are being killed.
	PhaseStopping Phase = "stopping"
	// PhaseEnded means that no process is left and that the log is complete.
	PhaseEnded Phase = "ended"
)

// RunState is all that the supervisor tells of a run.
type RunState struct {
	Task  structs.TaskID `json:"task"`
	Run   structs.RunID  `json:"run"`
	Meta  []byte         `json:"meta,omitempty"`
	Phase Phase          `json:"phase"`

	// PID and StartedAt are the main process's, and stay after it has gone. They
	// are zero if it never started.
	PID       int       `json:"pid,omitempty"`
	StartedAt time.Time `json:"started_at,omitzero"`
	// Step names the init step that runs, if one does.
	Step string `json:"step,omitempty"`
	// StopCause is that of the Stop which took effect, if any did.
	StopCause structs.ExitCause `json:"stop_cause,omitempty"`
	// Unkillable says that a process has outlived SIGKILL. The run ends if it ever goes.
	Unkillable bool `json:"unkillable,omitempty"`
	// Suspended says that its processes are frozen.
	Suspended bool `json:"suspended,omitempty"`

	// Exit is set exactly in PhaseEnded.
	Exit *structs.Exit `json:"exit,omitempty"`
	// EarlierBoot says that the run dates from before the machine last booted, or
	// that its record was copied from another directory. Such a run has always
	// ended: as it was recorded, or else as ExitLost.
	EarlierBoot bool `json:"earlier_boot,omitempty"`
}

// Key returns the run's name.
func (s RunState) Key() Key { return Key{Task: s.Task, Run: s.Run} }

// Update is news of runs. Changes that the receiver was too slow for are merged,
// so a key appears at most once.
type Update struct {
	// Whole says that Runs is every run there is, as after each (re)connection.
	Whole bool
	Runs  []RunState
	// Forgotten are the runs that Forget has removed.
	Forgotten []Key
}
