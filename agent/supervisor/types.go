package supervisor

import (
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/twine/twine/agent/image"
	"github.com/twine/twine/agent/network"
	"github.com/twine/twine/structs"
)

// Key names one run of one task. It converts to and from peer.TaskRun.
type Key struct {
	Task structs.TaskID `json:"task"`
	Run  structs.RunID  `json:"run"`
}

// String returns "ENTITLEMENT/JOB[INDEX] run PLACEMENT-ATTEMPT".
func (k Key) String() string { return k.Task.String() + " run " + k.Run.String() }

// RunSpec is what to run.
type RunSpec struct {
	Task structs.TaskID `json:"task"`
	Run  structs.RunID  `json:"run"`
	// Spec has in Env the variables that its references stand for, but for TWINE_TASK_DIR and those of the volumes.
	// The supervisor adds those, and PATH and HOME unless Env has them. It reads all but its checks and restarts.
	Spec *structs.TaskSpec `json:"spec"`
	// Meta is stored with the run, and comes back in each RunState.
	Meta []byte `json:"meta,omitempty"`
	// APIConfig, if set, goes into a file that only the run's user can read, and TWINE_CONFIG names.
	APIConfig []byte `json:"api_config,omitempty"`
	// LeaseUntil is when a run whose Spec has a Lease is killed, on the BootClock. Such a run also dies with its supervisor.
	LeaseUntil time.Duration `json:"lease_until_ns,omitempty"`
	// Artifacts has, by name, each one's file or directory, which is alone in the directory above it.
	Artifacts map[string]string `json:"artifacts,omitempty"`
	// Volumes has the directory of each of the Spec's, in its order. That lies alone in the directory above it.
	Volumes []string `json:"volumes,omitempty"`
	// Private is set if the Spec has secrets or templates. It is never written to a disk.
	Private *Private `json:"private,omitempty"`
	// Containers is set exactly when the Spec has an Image.
	Containers *Containers `json:"containers,omitempty"`
}

// Containers is what the machine has for a run's containers.
type Containers struct {
	Runc string `json:"runc"`
	// Images has each of the Spec's by its name.
	Images map[string]image.Unpacked `json:"images"`
	// Bridge is nil for the machine's own network.
	Bridge  *network.Bridge `json:"bridge,omitempty"`
	Mounts  []structs.Mount `json:"mounts,omitempty"`
	CDIDirs []string        `json:"cdi_dirs,omitempty"`
	// ResolvConf is the file to take in place of the machine's, if any.
	ResolvConf string `json:"resolv_conf,omitempty"`
	// Resolver, if set, is the one DNS server to use in place of the machine's.
	Resolver netip.Addr `json:"resolver,omitzero"`
}

// Private is what a run gets of secrets.
type Private struct {
	Env   map[string]string `json:"env,omitempty"`
	Files []File            `json:"files,omitempty"`
	// Hidden are the values to mask in what the run writes.
	Hidden [][]byte `json:"hidden,omitempty"`
}

// File is a secret's file, or a template's.
type File struct {
	// Template says where it goes and what follows a change. It has no Text.
	structs.Template

	Content []byte `json:"content"`
	// Confidential says that the run has a secret or a token, which the file may hold.
	Confidential bool `json:"confidential,omitempty"`
	// Problem says why there is no Content. The last good one stays.
	Problem string `json:"problem,omitempty"`
}

// FilesState is how a run's files stand.
type FilesState struct {
	// Stale says that one which rolls is not as it was when the run started.
	Stale   bool   `json:"stale,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// Key returns the run's name.
func (s RunSpec) Key() Key { return Key{Task: s.Task, Run: s.Run} }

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

// Info describes a supervisor process and what it can do on its machine.
type Info struct {
	PID int `json:"pid"`
	// Root says that tasks can run as other users.
	Root bool `json:"root"`
	// Cgroups is "v1" or "v2", or empty when CPU and memory limits are not enforced.
	Cgroups string `json:"cgroups,omitempty"`
	// CgroupTree is the name of the cgroup that holds those of the runs.
	CgroupTree string `json:"cgroup_tree,omitempty"`
	// NoCgroupsReason says why Cgroups is empty.
	NoCgroupsReason string `json:"no_cgroups_reason,omitempty"`
	// ExclusiveCores are those that runs can have to themselves, and NoExclusiveCoresReason says why there are none.
	ExclusiveCores         structs.ExclusiveCores `json:"exclusive_cores,omitzero"`
	NoExclusiveCoresReason string                 `json:"no_exclusive_cores_reason,omitempty"`
	// Warnings are sentences for the operator, such as one that names a damaged record.
	Warnings []string `json:"warnings,omitempty"`
}

// MaxExecOutput bounds ExecResult.Output.
const MaxExecOutput = 4096

// ExecResult is how a command that ran in a task ended.
type ExecResult struct {
	// Code is the exit code, or 128 plus the number of the signal that killed it.
	Code int `json:"code"`
	// TimedOut says that it was killed for taking too long. Code is then not 0.
	TimedOut bool `json:"timed_out,omitempty"`
	// Output is the start of what it wrote to stdout and stderr.
	Output string `json:"output,omitempty"`
}

// The entries of a supervisor's directory.
const (
	socketFile = "supervisor.sock"
	outputFile = "supervisor.log"
	runsDir    = "runs"
	pipesDir   = "pipes"
	usersDir   = "users"
	tasksDir   = "tasks"
	logsDir    = "logs"
	// containersDir has a directory for each live run of an image.
	containersDir = "containers"
	// memoryLink leads to a directory on tmpfs, which has one for each placement with secrets or templates.
	memoryLink = "memory"
)

// LogDir returns where the supervisor of dir keeps the tasks' logs, for logs.Serve.
func LogDir(dir string) string { return filepath.Join(dir, logsDir) }

// OpenToAll reports whether every user may pass through a directory, given by its real path, and those above it.
func OpenToAll(dir string) bool {
	for ; ; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o011 != 0o011 {
			return false
		}
		if dir == filepath.Dir(dir) {
			return true
		}
	}
}
