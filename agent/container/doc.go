// Package container turns an unpacked image and a task's options into a bundle that runc can run: a root file
// system on overlayfs, and a configuration. It starts no process, and knows nothing of runs or jobs.
package container

import (
	"github.com/twine/twine/agent/image"
	"github.com/twine/twine/structs"
)

// Config is one container.
type Config struct {
	Image image.Unpacked
	// Command, Args, User and WorkDir replace the image's, and Env is added to it.
	Command, Args []string
	User, WorkDir string
	Env           map[string]string
	// ExtraPath is added to the end of PATH.
	ExtraPath string

	Options   structs.Container
	Resources structs.TaskResources
	// Mounts come before those of the Options. CDIDirs are where the Options' devices are described.
	Mounts  []structs.Mount
	CDIDirs []string
	// Links has the target of each link to make, by its path, in place of what the image has there.
	Links map[string]string
	// SpecFile, if set, is where the configuration is kept, which has Env. The bundle then has only a link.
	SpecFile string
	// AsUser, if set, is told whom the process will run as.
	AsUser func(uid, gid int) error

	// Cgroup is its path in each hierarchy.
	Cgroup   string
	CgroupV2 bool
	Hostname string
	// NetworkNamespace is empty for the machine's own, and PIDNamespace for a new one.
	NetworkNamespace, PIDNamespace string
}
