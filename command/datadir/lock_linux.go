package datadir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// takeLock uses a POSIX record lock. No child inherits one, not even between
// fork and exec, and the kernel knows its holder. It ends when this process
// closes any descriptor of the file, so nothing else may open that.
func (d *Dir) takeLock() error {
	file, err := os.OpenFile(filepath.Join(d.Path, lockFile), os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return d.cannotUse(err)
	}
	d.lock = file

	whole := syscall.Flock_t{Type: syscall.F_WRLCK}
	err = syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &whole)
	if !errors.Is(err, syscall.EAGAIN) && !errors.Is(err, syscall.EACCES) {
		return d.cannotUse(err)
	}

	// A holder in another pid namespace has no pid here.
	holder := "another twine agent"
	if err := syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &whole); err == nil && whole.Pid > 0 {
		holder += fmt.Sprintf(" (pid %d)", whole.Pid)
	}
	return fmt.Errorf("data dir %s is locked by %s; stop that one, or name another with -data-dir", d.Path, holder)
}
