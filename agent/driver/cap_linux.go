package driver

import (
	"errors"
	"time"

	"github.com/twine/twine/structs"
)

// CapCPU holds the sandbox to limit, or to its own limit if that is lower. Zero is none. It may be called at any time.
func (s *Sandbox) CapCPU(limit, own structs.CPU) error {
	if s.group == nil {
		return errors.New("it has no cgroup")
	}
	return s.group.CapCPU(limit, own)
}

// Throttling returns the cap in force, and for how long in all a limit has held the sandbox back. It may be called at any time.
func (s *Sandbox) Throttling(own structs.CPU) (structs.CPU, time.Duration) {
	if s.group == nil {
		return 0, 0
	}
	return s.group.Throttling(own)
}
