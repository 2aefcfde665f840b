package supervisor

import "github.com/twine/twine/structs"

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
