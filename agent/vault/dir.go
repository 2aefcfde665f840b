// Package vault keeps a machine's secrets off its disks: it finds them a directory in memory, holds them
// there across an agent's restart, and masks them in text. It knows nothing of tasks.
package vault

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// memoryRoots are tried in order. Only the last is open to every user, and a tmpfs on every distribution.
// But when a user logs out, systemd deletes that user's files there, and so those of a task that runs as that user.
var memoryRoots = []string{"/run", "/dev/shm"}

// Find returns the directory that a link leads to, or "". After a reboot it is gone, and anyone may have taken its name.
func Find(link string) string {
	if dir, err := os.Readlink(link); err == nil && slices.Contains(memoryRoots, filepath.Dir(dir)) && isOwnDir(dir) {
		return dir
	}
	return ""
}

// Ensure is Find, but makes a directory and the link if need be. Others may pass through it, and not list it.
func Ensure(link string) (string, error) {
	if dir := Find(link); dir != "" {
		return dir, nil
	}

	dir, err := makeInMemory()
	if err != nil {
		return "", err
	}
	if err := errors.Join(os.Chmod(dir, 0o711), os.RemoveAll(link), os.Symlink(dir, link)); err != nil {
		_ = os.Remove(dir)
		return "", err
	}
	return dir, nil
}

func makeInMemory() (dir string, err error) {
	for _, root := range memoryRoots {
		if !inMemory(root) {
			err = fmt.Errorf("%s is not a tmpfs, and secrets are written to no disk", root)
		} else if dir, err = os.MkdirTemp(root, "twine-"); err == nil {
			break
		}
	}
	return dir, err
}

// Remove deletes a link's directory with all that it holds, and the link.
func Remove(link string) error {
	if dir := Find(link); dir != "" {
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	if err := os.Remove(link); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
