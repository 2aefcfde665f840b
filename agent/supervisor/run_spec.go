package supervisor

import (
	"net/netip"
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

// Key returns the run's name.
func (s RunSpec) Key() Key { return Key{Task: s.Task, Run: s.Run} }
