package structs

import "time"

// MachineState says whether a machine takes tasks.
type MachineState string

// The machine states.
const (
	MachineReady MachineState = "ready"
	// MachineCordoned keeps its tasks and takes no new ones.
	MachineCordoned MachineState = "cordoned"
	// MachineDraining takes no new tasks, and those that it has are leaving.
	MachineDraining MachineState = "draining"
	// MachineSwitching is taking on a profile. Its tasks start once that is in force.
	MachineSwitching MachineState = "switching"
	// MachineFailed has failed to take a profile.
	MachineFailed MachineState = "failed"
	MachineDown   MachineState = "down"
)

// Facts is what an agent detects about its machine, or is told by its operator.
type Facts struct {
	Topology Topology `json:"topology"`
	// Labels are the operator's, for jobs' rules and for selecting machines.
	Labels map[string]string `json:"labels,omitempty"`
	// Type is the operator's name for this kind of machine, such as "gen5". It may be empty.
	Type string `json:"type,omitempty"`
	// Capacity is what the machine offers to tasks. Its GPU is one for each of GPUs.
	Capacity Resources `json:"capacity"`
	// ExclusiveCores are those of its cores that tasks can have to themselves.
	ExclusiveCores ExclusiveCores `json:"exclusive_cores,omitzero" codec:"exclusive_cores,omitempty"`
	// VolumeSpace is what it offers to volumes.
	VolumeSpace Bytes `json:"volume_space,omitempty"`
	// Power is what its operator has said that it draws.
	Power PowerRange `json:"power,omitzero"`
	// GPUs are in the order of their numbers, and may be of several models.
	GPUs []GPUDevice `json:"gpus,omitempty"`

	// Arch is the processor's architecture as Go names it, such as "amd64".
	Arch string `json:"arch"`
	// Kernel is the release that runs.
	Kernel string `json:"kernel"`
	// CPUModel is the processor's name.
	CPUModel string `json:"cpu_model,omitempty"`
	// Addresses are all the machine's own, of which it advertises one.
	Addresses []string `json:"addresses,omitempty"`
	// Cgroups is "v1" or "v2", or empty when limits are not enforced.
	Cgroups string `json:"cgroups,omitempty"`
	// Root says that the agent can run tasks as other users.
	Root bool `json:"root"`
	// Runc is the version of runc, or empty when the machine cannot run containers.
	Runc string `json:"runc,omitempty"`
	// Bridge says that it can give a container a network of its own.
	Bridge bool `json:"bridge,omitempty"`
	// Host says what a host profile can change here.
	Host HostAbilities `json:"host,omitzero"`
	// Version is the agent's release.
	Version string `json:"version"`
	// Warnings say what the agent could not detect.
	Warnings []string `json:"warnings,omitempty"`
}

// MachineSummary is a machine's row in a list.
type MachineSummary struct {
	Name  string       `json:"name"`
	State MachineState `json:"state"`
	// Entitlement is empty when the machine is free.
	Entitlement string `json:"entitlement"`
	// Loan says that the entitlement holds the machine beyond its promise, so it may be recalled.
	Loan bool `json:"loan,omitempty"`
	// Next is the entitlement that the machine is being recalled for.
	Next string `json:"next,omitempty"`
	// Unavailable says why it is out of service. Drained says that its drain is over: the processes have exited.
	Unavailable Unavailabilities `json:"unavailable,omitempty"`
	Drained     bool             `json:"drained,omitempty"`
	// Maintenance has its windows that are not over.
	Maintenance Outages `json:"maintenance,omitempty"`
	// Faults are its agent's health checks that fail.
	Faults []Fault `json:"faults,omitempty"`
	// Profile is empty when the machine has its own settings.
	Profile string `json:"profile"`
	// Host is nil for a machine that has never been given one.
	Host *MachineHost `json:"host,omitempty"`
	// Topology is "REGION/DATACENTER/MSB/ROW/RACK".
	Topology string `json:"topology"`
	// Address is the one that its agent advertises.
	Address string `json:"address"`
	// Type is the operator's name for this kind of machine.
	Type string `json:"type,omitempty"`
	// GPUModels are the different models of its GPUs.
	GPUModels []string `json:"gpu_models,omitempty"`
	// Simulated says that the machine's tasks have no process.
	Simulated bool `json:"simulated,omitempty"`

	Capacity Resources `json:"capacity"`
	Reserved Resources `json:"reserved"`
	// TaskCount counts the tasks that are placed on it.
	TaskCount int `json:"task_count"`
	// Offered is the part of Reserved that opportunistic tasks may have, and Reclaimed what those here have asked for.
	Offered   Slack `json:"offered,omitzero"`
	Reclaimed Slack `json:"reclaimed,omitzero"`
	// Warnings are faults that need an operator, such as a task that cannot be killed.
	Warnings []string `json:"warnings,omitempty"`
}

// MachineStatus is a machine with its facts and tasks.
type MachineStatus struct {
	MachineSummary

	// ID tells it from an earlier machine of the same name.
	ID string `json:"id"`
	// JoinedAt is when it first joined the cluster.
	JoinedAt time.Time `json:"joined_at"`
	// DownSince is set while it is down.
	DownSince time.Time     `json:"down_since,omitzero"`
	Facts     Facts         `json:"facts"`
	Tasks     []MachineTask `json:"tasks"`
	// Volumes keep it in its entitlement, and so keep a drain from ending.
	Volumes []VolumeStatus `json:"volumes,omitempty"`
}

// MachineTask is a task as its machine's status lists it.
type MachineTask struct {
	TaskID

	State    TaskState `json:"state"`
	Healthy  bool      `json:"healthy"`
	Reserved Resources `json:"reserved"`
	// GPUs are the numbers of its devices.
	GPUs []int `json:"gpus,omitempty"`
	// Opportunistic says that its Reserved is part of the machine's Reclaimed, and Suspended that it is frozen.
	Opportunistic bool `json:"opportunistic,omitempty"`
	Suspended     bool `json:"suspended,omitempty"`
	// Fleet says that it is of a fleet job.
	Fleet bool `json:"fleet,omitempty"`
	// Maintenance is what it does about the machine's next window.
	Maintenance MaintenanceAction `json:"maintenance,omitempty"`
	// BlockedBy says what keeps it on a machine that is draining.
	BlockedBy string `json:"blocked_by,omitempty"`
}
