package driver

import (
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/driver/cgroup"
)

// overSecondUser is what it takes to start, stop and clean up after another user's processes.
var overSecondUser = []uintptr{unix.CAP_SETUID, unix.CAP_SETGID, unix.CAP_KILL, unix.CAP_CHOWN, unix.CAP_FOWNER, unix.CAP_DAC_OVERRIDE}

// shareNamespace starts a process in a user namespace that maps only its user and the second, each to itself.
// Capabilities count only for the ids that are mapped, so those that it gets reach nobody else.
func shareNamespace(attributes *syscall.SysProcAttr, user *User, second uint32) {
	same := func(id uint32) syscall.SysProcIDMap {
		return syscall.SysProcIDMap{ContainerID: int(id), HostID: int(id), Size: 1}
	}

	attributes.Cloneflags |= syscall.CLONE_NEWUSER
	attributes.UidMappings = []syscall.SysProcIDMap{same(user.UID), same(second)}
	attributes.GidMappings = []syscall.SysProcIDMap{same(user.GID), same(second)}
	// Without this the process could not drop the groups of root.
	attributes.GidMappingsEnableSetgroups = true
	attributes.AmbientCaps = overSecondUser
}

// Delegate gives the user a cgroup subtree, before the sandbox's first process. Without cgroups it does nothing.
func (s *Sandbox) Delegate(user *User) error {
	if s.group == nil {
		return nil
	}
	return s.group.Delegate(int(user.UID), int(user.GID))
}

// Subtree says where Delegate has put it, if anywhere.
func (s *Sandbox) Subtree() (subtree cgroup.Subtree, exists bool) {
	if s.group == nil {
		return subtree, false
	}
	return s.group.Subtree(), true
}
