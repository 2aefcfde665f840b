package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// Each running -dev agent has a file in the configuration directory that holds
// the path of its admin.json. The agent keeps the file locked, so it counts
// only while that very process lives, however the process ends.
const devFilePattern = "dev-*.path"

// publishDevConfig points this user's CLI at adminFile, until remove is called or the process ends.
func publishDevConfig(adminFile string) (remove func(), err error) {
	adminFile, err = filepath.Abs(adminFile)
	if err != nil {
		return nil, err
	}
	dir, err := configDir()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("set up the CLI: %w", err)
	}

	// The file gets its name only once it is whole and locked.
	file, err := os.CreateTemp(dir, "new-")
	if err != nil {
		return nil, fmt.Errorf("set up the CLI: %w", err)
	}
	path := filepath.Join(dir, fmt.Sprintf("dev-%020d.path", time.Now().UnixNano()))
	remove = func() {
		_ = os.Remove(path)
		_ = file.Close()
		_ = os.Remove(dir) // Only if it is empty.
	}

	_, err = file.WriteString(adminFile)
	err = errors.Join(err, syscall.Flock(int(file.Fd()), syscall.LOCK_EX), os.Rename(file.Name(), path))
	if err != nil {
		_ = os.Remove(file.Name())
		remove()
		return nil, fmt.Errorf("set up the CLI: %w", err)
	}
	return remove, nil
}

// runningDevConfig returns the admin.json of the newest -dev agent that is running, or "".
// It removes the files of agents that were killed, and reports whether there were any.
func runningDevConfig() (adminFile string, killed bool) {
	dir, err := configDir()
	if err != nil {
		return "", false
	}

	entries, _ := os.ReadDir(dir) // With no directory there is no agent.
	for _, entry := range entries {
		if ours, _ := filepath.Match(devFilePattern, entry.Name()); ours {
			newer, dead := readDevFile(filepath.Join(dir, entry.Name()))
			adminFile, killed = cmp.Or(newer, adminFile), killed || dead
		}
	}
	return adminFile, killed
}

// readDevFile removes the file if its agent is dead.
func readDevFile(path string) (adminFile string, dead bool) {
	file, err := os.Open(path)
	if err != nil {
		return "", false
	}
	defer file.Close()

	if syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil {
		_ = os.Remove(path)
		return "", true
	}

	text, _ := io.ReadAll(file)
	return string(text), false
}
