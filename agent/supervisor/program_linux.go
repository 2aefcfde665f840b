package supervisor

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/twine/twine/agent/driver"
)

// programName is what a task with an API identity calls the agent's own binary.
const programName = "twine"

// supplyProgram puts this program at path, in the cheapest way that lets the user run it wherever it is installed.
func supplyProgram(path string, user *driver.User) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}

	info, err := os.Stat(program)
	switch {
	case err != nil:
		// It has been deleted, and can still be read through /proc.
		return copyProgram("/proc/self/exe", path)
	case user == nil || info.Mode()&0o001 != 0 && OpenToAll(filepath.Dir(program)):
		return os.Symlink(program, path)
	case info.Mode()&0o001 != 0 && os.Link(program, path) == nil:
		return nil
	}
	return copyProgram(program, path)
}

func copyProgram(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()

	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// withOwnProgram has a command that names twine get the agent's, also where another is installed.
func (r *run) withOwnProgram(args []string, taskDir string) []string {
	if r.record.intent.APIConfig == nil || len(args) == 0 || args[0] != programName {
		return args
	}
	return slices.Concat([]string{filepath.Join(taskDir+apiDirSuffix, programName)}, args[1:])
}
