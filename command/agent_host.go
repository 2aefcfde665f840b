package command

import (
	"fmt"
	"io/fs"
	"path/filepath"
)

// hostOptions are the agent's flags for host profiles.
type hostOptions struct {
	root, scratchDevice, hook string
}

func (o *hostOptions) flags() []agentFlag {
	return []agentFlag{
		{"host-root", agentFlagPath, "Find host settings and power sensors under `DIR` (default: /)", storeIn(&o.root, parseWholeDir)},
		{"host-hook", agentFlagPath, "Apply a host profile's hook and os_image with this `PROGRAM`", storeIn(&o.hook, parseProgram)},
		{"scratch-device", agentFlagPath, "Let host profiles format this block `DEVICE`, and lose what is on it",
			storeIn(&o.scratchDevice, parseBlockDevice)},
	}
}

// parseBlockDevice keeps a link as it is, and refuses the kernel's own names: a reboot may give one to another disk.
func parseBlockDevice(text string) (string, error) {
	if filepath.Dir(text) == "/dev" {
		return "", fmt.Errorf("%q may be another disk after a reboot: use its name under /dev/disk/by-id", text)
	}
	return parsePathOf(text, fs.ModeDevice, "a block device")
}
