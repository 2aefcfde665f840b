package structs

// AccessDelegate is for a job that sets delegate.
const AccessDelegate HostAccess = "delegate"

// The variables of a task that sets delegate. Those that its machine cannot honour are unset.
const (
	// SecondUserVariable has the number that is both the uid and the gid of the second user.
	SecondUserVariable = "TWINE_SECOND_UID"
	// CgroupVersionVariable is "v1" or "v2".
	CgroupVersionVariable = "TWINE_CGROUP_VERSION"
	// These have the subtree's directory for each controller. On v2 they are one.
	CgroupCPUVariable    = "TWINE_CGROUP_CPU"
	CgroupMemoryVariable = "TWINE_CGROUP_MEMORY"
	CgroupPidsVariable   = "TWINE_CGROUP_PIDS"
)

func (s *TaskSpec) validateDelegate(p *problems) {
	switch {
	case s.Delegate && s.Image != "":
		p.invalid("delegate", "is for a command on the host, and this job has an image")
	case s.Delegate && s.User != "":
		p.invalid("delegate", "gives a task its entitlement's two users, so it cannot also set user")
	}
}
