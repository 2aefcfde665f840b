//go:build !linux

package profile

import (
	"context"
	"os/exec"
)

func kindsOf(*machine) []kind { return nil }

func tieToAgent(*exec.Cmd) {}

// ScratchDir returns "", since only Linux has host profiles.
func (*Switcher) ScratchDir(context.Context, uint64) (string, error) { return "", nil }
