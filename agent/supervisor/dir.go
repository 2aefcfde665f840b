package supervisor

import (
	"os"
	"path/filepath"
)

// The entries of a supervisor's directory.
const (
	socketFile = "supervisor.sock"
	outputFile = "supervisor.log"
	runsDir    = "runs"
	pipesDir   = "pipes"
	usersDir   = "users"
	tasksDir   = "tasks"
	logsDir    = "logs"
	// containersDir has a directory for each live run of an image.
	containersDir = "containers"
	// memoryLink leads to a directory on tmpfs, which has one for each placement with secrets or templates.
	memoryLink = "memory"
)

// LogDir returns where the supervisor of dir keeps the tasks' logs, for logs.Serve.
func LogDir(dir string) string { return filepath.Join(dir, logsDir) }

// OpenToAll reports whether every user may pass through a directory, given by its real path, and those above it.
func OpenToAll(dir string) bool {
	for ; ; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o011 != 0o011 {
			return false
		}
		if dir == filepath.Dir(dir) {
			return true
		}
	}
}
