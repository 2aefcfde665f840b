package driver

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// findProgram looks for the command's program as its user would, since the
// directories searched may be the task's own. It needs a disposable thread.
func findProgram(command Command) (string, error) {
	if user := command.User; user != nil {
		if err := accessFilesAs(user); err != nil {
			return "", fmt.Errorf("become uid %d: %w", user.UID, err)
		}
		defer func() { _ = unix.Setfsuid(os.Geteuid()) }()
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
