package driver

import (
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Watchdog is a kernel timer that kills this process, even while it is stopped or hung.
type Watchdog struct{ timer int32 }

// NewWatchdog returns one that is not set.
func NewWatchdog() (*Watchdog, error) {
	// This is struct sigevent, with room to spare. A zero notify is SIGEV_SIGNAL.
	event := struct {
		value          uintptr
		signal, notify int32
		_              [64]byte
	}{signal: int32(unix.SIGKILL)}

	w := &Watchdog{}
	_, _, errno := unix.Syscall(unix.SYS_TIMER_CREATE, unix.CLOCK_BOOTTIME, uintptr(unsafe.Pointer(&event)), uintptr(unsafe.Pointer(&w.timer)))
	if errno != 0 {
		return nil, os.NewSyscallError("timer_create", errno)
	}
	return w, nil
}

// Set has it fire at a time on the boot clock.
func (w *Watchdog) Set(at time.Duration) error {
	setting := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(at))}
	_, _, errno := unix.Syscall6(unix.SYS_TIMER_SETTIME, uintptr(w.timer), unix.TIMER_ABSTIME, uintptr(unsafe.Pointer(&setting)), 0, 0, 0)
	if errno != 0 {
		return os.NewSyscallError("timer_settime", errno)
	}
	return nil
}

// Close removes it.
func (w *Watchdog) Close() { _, _, _ = unix.Syscall(unix.SYS_TIMER_DELETE, uintptr(w.timer), 0, 0) }
