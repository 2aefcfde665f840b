package driver

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Identity names one process for as long as the machine stays up. A pid alone does not: it is used again.
type Identity struct {
	PID int `json:"pid"`
	// StartTicks is when the process began, in clock ticks since boot.
	StartTicks uint64 `json:"start_ticks"`
}

// BootID returns what tells this boot of the machine from all others.
func BootID() (string, error) {
	id, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id)), err
}

// processInfo is what the kernel tells of a process.
type processInfo struct {
	Identity
	parent, group, session int
	// dead says that the process only waits to be reaped.
	dead bool
	// stopped says that a signal has stopped it.
	stopped bool
}

// inspect returns os.ErrProcessDone if there is no such process.
func inspect(pid int) (processInfo, error) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH) {
		return processInfo{}, os.ErrProcessDone
	}
	if err != nil {
		return processInfo{}, err
	}

	// These count from the field after the name, which may hold any character.
	const state, parent, group, session, threads, start = 0, 1, 2, 3, 17, 19
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= start {
		return processInfo{}, fmt.Errorf("the status of process %d has only %d fields", pid, len(fields))
	}

	info := processInfo{Identity: Identity{PID: pid}}
	info.parent, _ = strconv.Atoi(fields[parent])
	info.group, _ = strconv.Atoi(fields[group])
	info.session, _ = strconv.Atoi(fields[session])
	// A process whose first thread has exited shows as a zombie while the others run.
	info.dead = fields[state] == "X" || fields[state] == "Z" && fields[threads] == "1"
	info.stopped = fields[state] == "T"
	info.StartTicks, err = strconv.ParseUint(fields[start], 10, 64)
	return info, err
}

// open returns a pidfd for exactly this process, or os.ErrProcessDone. The check
// follows the opening, so the pid cannot change hands between the two unnoticed.
func (id Identity) open() (int, error) {
	pidfd, openErr := unix.PidfdOpen(id.PID, 0)
	info, err := inspect(id.PID)
	if err == nil && info.Identity != id {
		err = os.ErrProcessDone
	}

	if openErr != nil {
		if err == nil {
			err = os.NewSyscallError("pidfd_open", openErr)
		}
		return -1, err
	}
	if err != nil {
		_ = unix.Close(pidfd)
		return -1, err
	}
	return pidfd, nil
}

// Signal signals the process if it still exists, and never another that has its pid.
func (id Identity) Signal(signal syscall.Signal) error {
	pidfd, err := id.open()
	if errors.Is(err, os.ErrProcessDone) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(pidfd) }()

	if err := unix.PidfdSendSignal(pidfd, signal, nil, 0); err != nil && !errors.Is(err, unix.ESRCH) {
		return fmt.Errorf("signal process %d: %w", id.PID, err)
	}
	return nil
}
