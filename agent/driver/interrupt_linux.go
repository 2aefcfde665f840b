package driver

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// deafLooks is how often a process must be seen to be deaf, since one that waits for signals looks so between two waits.
	deafLooks = 3
	deafPause = 5 * time.Millisecond
)

// Interrupt asks a process to stop. The kernel drops a signal that the first process of a container does not handle,
// where any other would die of it. So the container's other processes get it instead, and the first is killed after them.
func (s *Sandbox) Interrupt(process *Process, signal syscall.Signal) error {
	for range deafLooks {
		if signal == unix.SIGWINCH || !deaf(process.PID, signal) {
			return process.Signal(signal)
		}
		time.Sleep(deafPause)
	}

	others, err := s.Members()
	own := pidNamespace(process.PID)
	others = slices.DeleteFunc(others, func(member Identity) bool { return member == process.Identity || pidNamespace(member.PID) != own })
	_ = signalAll(others, signal)

	go func() {
		for ; len(others) > 0; time.Sleep(deafPause) {
			others = slices.DeleteFunc(others, func(member Identity) bool {
				info, err := inspect(member.PID)
				return err != nil || info.dead || info.Identity != member
			})
		}
		_ = process.Signal(unix.SIGKILL)
	}()
	return err
}

func pidNamespace(pid int) string {
	name, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/pid", pid))
	return name
}

// deaf reports whether a process is the first of its namespace, and does not catch, ignore, block or await the signal.
func deaf(pid int, signal syscall.Signal) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	first := false
	for line := range strings.Lines(string(status)) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case fields[0] == "NSpid:":
			first = fields[len(fields)-1] == "1"
		case fields[0] == "SigCgt:" || fields[0] == "SigIgn:" || fields[0] == "SigBlk:":
			if mask, err := strconv.ParseUint(fields[1], 16, 64); err != nil || mask&(1<<(signal-1)) != 0 {
				return false
			}
		}
	}
	if !first {
		return false
	}

	// The other two are the numbers of sigtimedwait in 32-bit programs.
	call, err := os.ReadFile(fmt.Sprintf("/proc/%d/syscall", pid))
	number, _, _ := strings.Cut(string(call), " ")
	return err == nil && !slices.Contains([]string{strconv.Itoa(unix.SYS_RT_SIGTIMEDWAIT), "177", "421"}, number)
}
