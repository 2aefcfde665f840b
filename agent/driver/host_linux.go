package driver

import (
	"bytes"
	"fmt"
	"os"
	"os/signal"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/driver/cgroup"
	"github.com/twine/twine/structs"
)

// Host makes the sandboxes of one supervisor.
type Host struct {
	// Cgroups is cgroup.V1 or cgroup.V2. If it is empty, NoCgroupsReason says why.
	Cgroups, NoCgroupsReason string
	// CgroupTree is the name of the cgroup that holds the sandboxes.
	CgroupTree string

	owner  string
	tree   *cgroup.Tree
	reaper *reaper
}

// NewHost takes charge of the calling process: it reaps all its children from now
// on, and moves it out of its cgroups. So a process has one Host, and uses no
// os/exec. owner tells its sandboxes from others' on the machine; a later Host
// with the same owner finds them again.
func NewHost(owner string) (*Host, error) {
	pidfd, err := unix.PidfdOpen(os.Getpid(), 0)
	if err != nil {
		return nil, fmt.Errorf("running tasks needs Linux 5.3 or later, with pidfd_open allowed: %w", err)
	}
	_ = unix.Close(pidfd)

	if err := dropInheritance(); err != nil {
		return nil, err
	}
	host := &Host{owner: owner}
	if host.reaper, err = startReaper(); err != nil {
		return nil, err
	}

	name := "twine-" + owner
	if host.tree, err = cgroup.Open(name); err != nil {
		host.NoCgroupsReason = err.Error()
	} else {
		host.Cgroups, host.CgroupTree = host.tree.Version, name
	}
	return host, nil
}

// dropInheritance keeps from tasks whatever this process got from the shell that started its agent.
func dropInheritance() error {
	unix.Umask(0o022)

	// A task that is exempt from the kernel's OOM killer would hang at its memory limit.
	const oomScore = "/proc/self/oom_score_adj"
	if score, _ := os.ReadFile(oomScore); bytes.HasPrefix(score, []byte("-")) {
		if err := os.WriteFile(oomScore, []byte("0"), 0); err != nil {
			return fmt.Errorf("give up the agent's protection from the OOM killer: %w", err)
		}
	}

	// A signal that is handled has its default action after exec; one that is ignored
	// stays so. The runtime handles all but these by itself.
	signal.Notify(make(chan os.Signal, 1),
		unix.SIGHUP, unix.SIGINT, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU, unix.SIGCONT)

	entries, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return fmt.Errorf("running tasks needs /proc: %w", err)
	}
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		// Go opens everything close-on-exec, so the others are inherited.
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		if fd > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
	return nil
}

// Create makes an empty sandbox. The name is a file name that no other sandbox has.
func (h *Host) Create(name string, resources structs.TaskResources) (*Sandbox, error) {
	sandbox := newSandbox(h, name)
	if h.tree == nil {
		return sandbox, nil
	}

	var err error
	if sandbox.group, err = h.tree.Create(name, resources); err != nil {
		return nil, err
	}
	if err := sandbox.watchMemory(); err != nil {
		_ = sandbox.group.Remove()
		return nil, fmt.Errorf("watch the cgroup's memory: %w", err)
	}
	return sandbox, nil
}

// Limits returns what a sandbox with these resources is held to.
func (h *Host) Limits(resources structs.TaskResources) structs.TaskResources {
	if h.tree == nil {
		return resources
	}
	return h.tree.Limits(resources)
}

// Recover returns the sandbox that an earlier Host made. If it made none, the sandbox is empty.
func (h *Host) Recover(name string) *Sandbox {
	sandbox := newSandbox(h, name)
	if h.tree == nil {
		return sandbox
	}

	if group, exists := h.tree.Find(name); exists {
		sandbox.group = group
		// This fails for a group that was only partly made, which never had a member.
		_ = sandbox.watchMemory()
	}
	return sandbox
}

// Names lists the sandboxes that have a cgroup.
func (h *Host) Names() []string {
	if h.tree == nil {
		return nil
	}
	return h.tree.Names()
}

// Close removes the host's own cgroups. It is for when no sandbox is left.
func (h *Host) Close() error {
	if h.tree == nil {
		return nil
	}
	return h.tree.Close()
}
