package structs

import (
	"cmp"
	"fmt"
	"time"
)

// RunID names one start of a task. A task's later runs have greater ids.
type RunID struct {
	// Placement identifies one stay of the task on one machine.
	Placement uint64 `json:"placement"`
	// Attempt counts the restarts within that stay, from 0.
	Attempt int `json:"attempt"`
}

// String returns "PLACEMENT-ATTEMPT".
func (id RunID) String() string { return fmt.Sprintf("%d-%d", id.Placement, id.Attempt) }

// Compare orders the runs of one task by age.
func (id RunID) Compare(other RunID) int {
	return cmp.Or(cmp.Compare(id.Placement, other.Placement), cmp.Compare(id.Attempt, other.Attempt))
}

// FencingNumber returns a run's number in a generation of the cluster: 38 decimal digits, which are
// greater for each later run of the task, both as a number and as text.
func (id RunID) FencingNumber(generation uint64) string {
	return fmt.Sprintf("%013d%016d%09d", generation, id.Placement, id.Attempt)
}

// ExitCause says why a run ended.
type ExitCause string

// The causes of an exit.
const (
	// ExitByItself means that the process exited, or died of a signal that was not Twine's.
	ExitByItself    ExitCause = "exited"
	ExitOutOfMemory ExitCause = "out_of_memory"
	ExitStartFailed ExitCause = "start_failed"
	ExitCheckFailed ExitCause = "check_failed"
	ExitTimeLimit   ExitCause = "time_limit"
	// ExitInitFailed and ExitSidecarFailed mean that such a process ended with a code other than 0.
	ExitInitFailed    ExitCause = "init_failed"
	ExitSidecarFailed ExitCause = "sidecar_failed"
	// ExitLeaseLost means that the run was killed because its lease ran out, or its supervisor died.
	ExitLeaseLost ExitCause = "lease_lost"
	// ExitEvicted means that an opportunistic run was killed to give back what it had. That is no failure.
	ExitEvicted ExitCause = "evicted"
	// ExitStopped means that the servers asked for the stop.
	ExitStopped ExitCause = "stopped"
	// ExitLost means that nobody saw how the run ended. It is never a success.
	ExitLost ExitCause = "lost"
)

// Exit is the end of a run.
type Exit struct {
	Cause ExitCause `json:"cause"`
	// Code is the exit code, or 128 plus the number of the signal that killed
	// the process. It is null when there was no process or the code was lost.
	Code *int `json:"code"`
	// Message says the same in a sentence, such as "exited with code 3".
	Message string `json:"message"`
	// Time is when the run ended, if that is known.
	Time time.Time `json:"time,omitzero"`
	// LastLines is the end of a failed run's log, within MaxExitLines and MaxExitLineBytes.
	LastLines []string `json:"last_lines,omitempty"`
}

// The bounds on Exit.LastLines, which the servers store.
const (
	MaxExitLines     = 5
	MaxExitLineBytes = 200
)

// Succeeded reports whether the process ended by itself with code 0.
func (e *Exit) Succeeded() bool {
	return e != nil && e.Cause == ExitByItself && e.Code != nil && *e.Code == 0
}
