package driver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// maxToolOutput bounds what is read of a tool's output.
const maxToolOutput = 1 << 20

// Tool runs one of the machine's programs outside any sandbox, and returns its stdout, also with an error.
func (h *Host) Tool(ctx context.Context, args, env []string, stdin []byte) ([]byte, error) {
	var files [3]*os.File
	for i := range files {
		fd, err := unix.MemfdCreate("tool", unix.MFD_CLOEXEC)
		if err != nil {
			return nil, os.NewSyscallError("memfd_create", err)
		}
		files[i] = os.NewFile(uintptr(fd), "tool")
		defer func() { _ = files[i].Close() }()
	}
	if _, err := files[0].WriteAt(stdin, 0); err != nil {
		return nil, err
	}

	read := func(file *os.File) []byte {
		content, _ := io.ReadAll(io.NewSectionReader(file, 0, maxToolOutput))
		return content
	}
	err := h.runTool(ctx, "/", args, env, files)
	if complaint := bytes.TrimSpace(read(files[2])); err != nil && len(complaint) > 0 {
		err = fmt.Errorf("%w: %s", err, complaint)
	}
	return read(files[1]), err
}

// runTool has the tool die with this process, so that it makes nothing after the next supervisor has cleaned up.
// The kernel ties that to the thread that forks, which therefore waits.
func (h *Host) runTool(ctx context.Context, dir string, args, env []string, files [3]*os.File) (err error) {
	defer runtime.KeepAlive(files)
	attributes := &syscall.ProcAttr{
		Dir: dir, Env: env, Files: []uintptr{files[0].Fd(), files[1].Fd(), files[2].Fd()},
		Sys: &syscall.SysProcAttr{Setsid: true, Pdeathsig: unix.SIGKILL},
	}

	OnDisposableThread(func() {
		var tool *Process
		if tool, err = h.reaper.track(func() (int, error) { return syscall.ForkExec(args[0], args, attributes) }); err != nil {
			return
		}

		select {
		case <-tool.Done():
			if status := tool.Status(0); status.Code != 0 {
				err = errors.New(status.String())
			}
		case <-ctx.Done():
			err = errors.Join(errors.New("it did not finish in time"), tool.Signal(unix.SIGKILL))
		}
	})
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(args[0]), err)
	}
	return nil
}
