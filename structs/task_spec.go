package structs

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
)

// TaskSpec is the part of a job that an agent needs to run one task.
type TaskSpec struct {
	// Image is what the task's containers are made from. Without it, the task runs on the host.
	Image string `json:"image,omitempty"`
	// ImageDigests has the digest of each image that is named by a tag. The servers fill in those that are missing.
	ImageDigests map[string]string `json:"image_digests,omitempty"`
	// Args replace the arguments of the image's entrypoint, or follow Command.
	Args      []string  `json:"args,omitempty"`
	Container Container `json:"container,omitzero"`
	// Init run one by one before any other process, and must succeed.
	Init []Process `json:"init,omitempty"`
	// Sidecars start in order, before the main process.
	Sidecars  []Process  `json:"sidecars,omitempty"`
	Artifacts []Artifact `json:"artifacts,omitempty"`

	// Command runs with no shell, in place of an image's entrypoint. In it and in every other command, in Args, in
	// WorkDir and in Env's values, a reference such as "${port.http}" or "${task.index}" is filled in as the task starts.
	Command []string `json:"command,omitempty"`
	// Env has variables for the task. Names that start with "TWINE_" are reserved.
	Env map[string]string `json:"env,omitempty"`
	// EnvFiles are the paths of templates whose lines, NAME=VALUE, are added to Env as a run starts.
	EnvFiles []string `json:"env_files,omitempty"`
	// WorkDir is where the main process starts. A relative one is within the task's directory.
	// Without it, that is the image's, or else the task's directory.
	WorkDir string `json:"work_dir,omitempty"`
	// User is an account of the image, or else of the host. Without it, a host task of an agent
	// that is root runs as its entitlement's own unprivileged uid.
	User string `json:"user,omitempty"`
	// Delegate gives a command on the host a cgroup subtree and a second user, with which to confine what it starts.
	Delegate bool `json:"delegate,omitempty"`
	// APIIdentity, if set, lets the task call the API.
	APIIdentity *APIIdentity `json:"api_identity,omitempty"`

	// SecretEnv and SecretFiles name the secret for each variable, and for each file's path.
	SecretEnv   map[string]string `json:"secret_env,omitempty"`
	SecretFiles map[string]string `json:"secret_files,omitempty"`
	// SecretVersions is set by the servers. It has the version of each secret that the task gets, or 0 for one that is missing.
	SecretVersions map[string]int `json:"secret_versions,omitempty"`
	// RegistryLogin names a secret, "USER:PASSWORD", for the registry of Image. Its newest version is always used.
	RegistryLogin string `json:"registry_login,omitempty"`

	Templates []Template `json:"templates,omitempty"`
	Volumes   []Volume   `json:"volumes,omitempty"`

	// StopSignal asks the task to exit. It is unset only with an image, whose own then applies.
	StopSignal string `json:"stop_signal,omitempty"`
	// StopTimeout is the wait between StopSignal and SIGKILL.
	StopTimeout *Duration `json:"stop_timeout,omitempty"`

	Resources TaskResources `json:"resources,omitzero"`
	// Opportunistic runs the task outside the quota, in what others reserve and do not use. It may be suspended or evicted
	// at any time. It cannot change.
	Opportunistic bool `json:"opportunistic,omitempty"`

	Ports []Port `json:"ports,omitempty"`
	// Checks must all pass for the task to be healthy. Batch jobs have none.
	Checks []Check `json:"checks,omitempty"`
	// Restart is for service and system jobs.
	Restart Restart   `json:"restart,omitzero"`
	Logs    LogLimits `json:"logs,omitzero"`
	// Lease, if set, is how long a run outlives its machine's last contact with a leader. No other starts before that.
	Lease Duration `json:"lease,omitempty"`
	// TimeLimit ends a batch run as a failure. Zero means none.
	TimeLimit Duration `json:"time_limit,omitempty"`
}

// SpecHash identifies the content of a TaskSpec.
type SpecHash string

// Hash returns the identity of the spec. Unset fields are left out, so a field
// that a later release adds changes no hash and restarts no task. Nor do tags, which no task sees.
func (s *TaskSpec) Hash() SpecHash {
	untagged := *s
	untagged.Ports = slices.Clone(s.Ports)
	for i := range untagged.Ports {
		untagged.Ports[i].Tags = nil
	}

	encoded, err := json.Marshal(&untagged)
	if err != nil {
		panic(err) // A TaskSpec holds nothing that JSON cannot express.
	}
	sum := sha256.Sum256(encoded)
	return SpecHash(hex.EncodeToString(sum[:16]))
}

// Port is a TCP and UDP port on the task's machine.
type Port struct {
	Name string `json:"name"`
	// Static is the port's number. With zero, the allocator picks a free one.
	Static int `json:"static,omitempty"`
	// To is the port in the container that it leads to. It gives the task a network of its own.
	To int `json:"to,omitempty"`
	// Tags are words, or KEY=VALUE, for those who discover the port.
	Tags []string `json:"tags,omitempty"`
}

// Restart says how a task that exits is started again on its machine.
type Restart struct {
	// Attempts is how many restarts in a row may fail before the task moves.
	Attempts *int `json:"attempts,omitempty"`
	// Delay is the wait before the first restart. It doubles up to MaxDelay.
	Delay    Duration `json:"delay,omitempty"`
	MaxDelay Duration `json:"max_delay,omitempty"`
}

// LogLimits bounds a task's logs on its machine.
type LogLimits struct {
	// MaxSize caps the logs of all the task's runs together.
	MaxSize Bytes `json:"max_size,omitempty"`
}
