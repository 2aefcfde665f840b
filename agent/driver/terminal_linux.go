package driver

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/creack/pty"
	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"github.com/twine/twine/structs"
)

// consolePatience bounds the wait for a terminal that runc has sent already.
const consolePatience = 5 * time.Second

// Resize sets the size of the terminal, and the kernel tells the command. It fails for one on pipes.
func (a *Attached) Resize(size structs.TerminalSize) error {
	return control(a.Output, func(fd int) error {
		return unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Columns})
	})
}

func (a *Attached) startOnTerminal(ctx context.Context, command Command, size structs.TerminalSize) error {
	master, terminal, err := pty.Open()
	if err != nil {
		return fmt.Errorf("open a terminal: %w", err)
	}
	defer func() { _, _ = master.Close(), terminal.Close() }()

	// The library leaves its file blocking, and the runtime polls only one that is not so from the start.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("fcntl", err)
	}
	if err := errors.Join(a.holdTerminal(fd), a.Resize(size)); err != nil {
		return err
	}
	if command.User != nil {
		if err := terminal.Chown(int(command.User.UID), -1); err != nil {
			return err
		}
	}

	command.Stdin, command.Stdout, command.Stderr, command.terminal = terminal, terminal, terminal, true
	a.process, err = a.sandbox.spawn(ctx, command, a.mark)
	return err
}

func (a *Attached) holdTerminal(master int) error {
	err := unix.SetNonblock(master, true)
	a.Output = os.NewFile(uintptr(master), "terminal")
	a.Input = a.Output
	return err
}

// startOnContainerTerminal has runc open the terminal in the container's own /dev/pts, and send it over a socket.
func (a *Attached) startOnContainerTerminal(ctx context.Context, command Command, size structs.TerminalSize) error {
	bundle, err := os.Open(command.Container.Bundle)
	if err != nil {
		return err
	}
	defer func() { _ = bundle.Close() }()

	// A socket's address holds only 108 bytes. Runc runs in the bundle, so it needs only the name.
	name := "terminal-" + rand.Text()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", bundle.Fd(), name)})
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()

	processFile := filepath.Join(command.Container.Bundle, name+".json")
	defer func() { _ = os.Remove(processFile) }()
	if err := writeProcess(processFile, command, size); err != nil {
		return err
	}

	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer func() { _ = null.Close() }()

	command.Stdout, command.Stderr = null, null
	command.runcFlags = []string{"--console-socket", name, "--process", processFile}
	if a.process, err = a.sandbox.spawn(ctx, command, a.mark); err != nil {
		return err
	}
	master, err := receiveFile(listener)
	if err != nil {
		return fmt.Errorf("take the terminal from runc: %w", err)
	}
	return a.holdTerminal(master)
}

// writeProcess describes the command in a file, since no flag of runc gives a terminal its size before the command starts.
func writeProcess(path string, command Command, size structs.TerminalSize) error {
	text, err := os.ReadFile(filepath.Join(command.Container.Bundle, "config.json"))
	if err != nil {
		return err
	}
	var config struct{ Process specs.Process }
	if err := json.Unmarshal(text, &config); err != nil {
		return err
	}

	process := config.Process
	process.Args, process.Env = command.Args, append(process.Env, command.Env...)
	process.Terminal, process.ConsoleSize = true, &specs.Box{Height: uint(size.Rows), Width: uint(size.Columns)}
	if text, err = json.Marshal(process); err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

func receiveFile(listener *net.UnixListener) (int, error) {
	deadline := time.Now().Add(consolePatience)
	_ = listener.SetDeadline(deadline)
	conn, err := listener.AcceptUnix()
	if err != nil {
		return 0, err
	}
	defer func() { _ = conn.Close() }()

	_ = conn.SetDeadline(deadline)
	extra := make([]byte, unix.CmsgSpace(4))
	_, length, _, _, err := conn.ReadMsgUnix(make([]byte, unix.PathMax), extra)
	if err != nil {
		return 0, err
	}

	if messages, _ := unix.ParseSocketControlMessage(extra[:length]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return fds[0], nil
		}
	}
	return 0, errors.New("it sent none")
}
