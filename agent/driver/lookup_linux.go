package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// lookUp finds the command's program and reads its start, unless ctx ends first.
//
// A fork waits for its child's execve in a call that the runtime cannot preempt, so
// one that hangs stops this whole process at the next garbage collection. A file
// system that does not answer is met here instead, where it costs only a thread.
func (s *Sandbox) lookUp(ctx context.Context, command Command) (string, error) {
	select {
	case s.lookups <- struct{}{}:
	case <-ctx.Done():
		return "", ctx.Err()
	}

	var path string
	done := make(chan error, 1)
	go OnDisposableThread(func() {
		var err error
		if path, err = findProgram(command); err == nil {
			readStart(path)
		}
		<-s.lookups
		done <- err
	})

	select {
	case err := <-done:
		return path, cmp.Or(ctx.Err(), err)
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// readStart leaves errors to execve, which can run a program that its user may not read.
func readStart(path string) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOCTTY, 0)
	if err != nil {
		return
	}
	_, _ = file.ReadAt(make([]byte, 1), 0)
	_ = file.Close()
}

// findProgram looks for the command's program as its user would, since the
// directories searched may be the task's own. It needs a disposable thread.
func findProgram(command Command) (string, error) {
	if user := command.User; user != nil {
		if err := accessFilesAs(user); err != nil {
			return "", fmt.Errorf("become uid %d: %w", user.UID, err)
		}
	}

	if reason := whyNotEnterable(command.Dir); reason != "" {
		return "", &CommandError{Program: "the working directory", Reason: reason}
	}

	name := command.Args[0]
	if strings.Contains(name, "/") {
		path := within(command.Dir, name)
		if reason := whyNotRunnable(path, command.User); reason != "" {
			return "", &CommandError{Program: name, Reason: reason}
		}
		return path, nil
	}

	var search string
	for _, variable := range command.Env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			search = value
		}
	}
	for _, dir := range filepath.SplitList(search) {
		if path := within(command.Dir, filepath.Join(dir, name)); whyNotRunnable(path, command.User) == "" {
			return path, nil
		}
	}

	reason := "not found in PATH (" + search + ")"
	if strings.Contains(name, " ") {
		reason += "; the command runs with no shell, so give each argument as an item of its own"
	}
	return "", &CommandError{Program: name, Reason: reason}
}

// accessFilesAs changes the calling thread alone: unlike package syscall's, these calls reach no other.
func accessFilesAs(user *User) error {
	groups := make([]int, len(user.Groups))
	for i, group := range user.Groups {
		groups[i] = int(group)
	}
	return errors.Join(unix.Setgroups(groups), unix.Setfsgid(int(user.GID)), unix.Setfsuid(int(user.UID)))
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return dir + "/" + path
}

// whyNotEnterable looks at "DIR/.", which takes the right to enter it.
func whyNotEnterable(dir string) string {
	switch _, err := os.Stat(dir + "/."); {
	case err == nil:
		return ""
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ENOTDIR):
		return dir + " is not a directory"
	case errors.Is(err, fs.ErrPermission):
		return "the task's user may not enter " + dir
	default:
		return dir + ": " + errors.Unwrap(err).Error()
	}
}

func whyNotRunnable(path string, user *User) string {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ENOTDIR):
		return "no such file"
	case errors.Is(err, fs.ErrPermission):
		return deniedTo(user)
	case err != nil:
		return errors.Unwrap(err).Error()
	case !info.Mode().IsRegular():
		return "not a regular file"
	case info.Mode()&0o111 == 0:
		return "not executable"
	}
	return ""
}

func deniedTo(user *User) string {
	if user == nil {
		return "permission denied"
	}
	return fmt.Sprintf("permission denied to the task's user (uid %d); let it reach and run the file, or set user",
		user.UID)
}
