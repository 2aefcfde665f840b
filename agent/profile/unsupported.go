//go:build !linux

package profile

import "context"

func kindsOf(*machine) []kind { return nil }

// ScratchDir returns "", since only Linux has host profiles.
func (*Switcher) ScratchDir(context.Context, uint64) (string, error) { return "", nil }
