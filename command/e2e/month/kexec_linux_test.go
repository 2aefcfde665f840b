package month

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// kexecCall is the kernel's struct seccomp_notif, and kexecAnswer its struct seccomp_notif_resp.
type (
	kexecCall struct {
		id                 uint64
		thread, _, _, _    uint32
		_                  uint64
		image, _           uint64
		lineSize, lineText uint64
		_, _               uint64
	}
	kexecAnswer struct {
		id       uint64
		_        int64
		errno, _ int32
	}
)

// interceptKexec keeps this process, and all that it starts, from loading a kernel or rebooting the machine.
// A call of kexec_file_load succeeds, and only notes what was loaded in its host's /run/kexec.
var interceptKexec = sync.OnceValue(func() error {
	const ifEqual, answer = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // The call's number comes first.
		{Code: ifEqual, K: unix.SYS_KEXEC_FILE_LOAD, Jf: 1},
		{Code: answer, K: unix.SECCOMP_RET_USER_NOTIF},
		{Code: ifEqual, K: unix.SYS_REBOOT, Jf: 1},
		{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: answer, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}

	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return os.NewSyscallError("seccomp", errno)
	}
	go answerKexecs(listener)
	return nil
})

func answerKexecs(listener uintptr) {
	for {
		var call kexecCall
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&call)))
		if errno == unix.EINTR || errno == unix.ENOENT {
			continue // A signal has reached this thread or the caller, who calls again.
		} else if errno != 0 {
			panic(os.NewSyscallError("receive a call of kexec_file_load", errno))
		}

		answer := kexecAnswer{id: call.id}
		if err := call.note(); err != nil {
			fmt.Fprintln(os.Stderr, "kexec_file_load:", err)
			answer.errno = -int32(unix.ENOEXEC)
		}
		_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&answer)))
	}
}

// note writes the release and then the command line.
func (call kexecCall) note() error {
	proc := fmt.Sprint("/proc/", call.thread)
	image, err := os.Readlink(fmt.Sprint(proc, "/fd/", call.image))
	if err != nil {
		return err
	}
	memory, err := os.Open(proc + "/mem")
	if err != nil {
		return err
	}
	defer memory.Close()

	line := make([]byte, call.lineSize)
	_, err = memory.ReadAt(line, int64(call.lineText))
	loaded := strings.TrimPrefix(filepath.Base(image), "vmlinuz-") + " " + strings.TrimSuffix(string(line), "\x00")
	return errors.Join(err, os.WriteFile(proc+"/root/run/kexec", []byte(loaded), 0o600))
}
