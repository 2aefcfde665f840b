package cgroup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// write sets a control file, and never creates one.
func write(dir, file, value string) error {
	handle, err := os.OpenFile(filepath.Join(dir, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = handle.WriteString(value)
	return errors.Join(err, handle.Close())
}

// counter reads a number from a file of "NAME VALUE" lines. It is 0 if there is none.
func counter(dir, file, name string) int64 {
	content, _ := os.ReadFile(filepath.Join(dir, file))
	for line := range strings.Lines(string(content)) {
		if text, ok := strings.CutPrefix(line, name+" "); ok {
			value, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
			return value
		}
	}
	return 0
}

func subgroups(dir string) []string {
	entries, _ := os.ReadDir(dir)

	var names []string
	for _, entry := range entries {
		if entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// members lists the processes of a group and of those below it, which a task that is root can make.
func members(dir string) ([]int, error) {
	content, err := os.ReadFile(filepath.Join(dir, "cgroup.procs"))
	// A threaded group has no list of its own: its processes are in its parent's.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENODEV) || errors.Is(err, unix.EOPNOTSUPP) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}

	var pids []int
	for field := range strings.FieldsSeq(string(content)) {
		if pid, err := strconv.Atoi(field); err == nil && pid > 0 {
			pids = append(pids, pid)
		}
	}
	for _, name := range subgroups(dir) {
		more, err := members(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		pids = append(pids, more...)
	}
	return pids, nil
}

// removeGroup removes a group and those below it. A missing one is no error.
func removeGroup(dir string) error {
	for _, name := range subgroups(dir) {
		if err := removeGroup(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	if err := unix.Rmdir(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &fs.PathError{Op: "remove", Path: dir, Err: err}
	}
	return nil
}
