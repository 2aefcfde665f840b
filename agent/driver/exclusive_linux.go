package driver

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/structs"
)

// ExclusiveCores returns the cores that sandboxes can have to themselves, or why there are none.
func (h *Host) ExclusiveCores() (cores structs.ExclusiveCores, reason string) {
	if h.tree == nil {
		return cores, h.NoCgroupsReason
	}
	cores, err := h.tree.ExclusiveCores()
	if err != nil {
		return cores, err.Error()
	}
	return cores, ""
}

// RecoverCores lets the named sandboxes keep the cores that an earlier Host gave them. It must come before any is made or destroyed.
func (h *Host) RecoverCores(names []string) error {
	if h.tree == nil {
		return nil
	}
	return h.tree.RecoverCores(names)
}

// confined takes the outcome of a start, and ends a process that cannot be kept off other sandboxes' cores.
func (s *Sandbox) confined(process *Process, err error) (*Process, error) {
	if err != nil || s.group == nil {
		return process, err
	}
	if err := s.group.Confine(); err != nil {
		return nil, errors.Join(err, process.Signal(unix.SIGKILL))
	}
	return process, nil
}
