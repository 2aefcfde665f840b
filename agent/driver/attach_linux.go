package driver

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/structs"
)

// hangUpPatience is how long a command has to end by itself after SIGHUP.
const hangUpPatience = time.Second

// Attached is a command whose input and output the caller holds. The files do not block, so they take deadlines.
type Attached struct {
	// With a terminal, Input and Output are one file, and Stderr is nil.
	Input, Output, Stderr *os.File

	sandbox *Sandbox
	process *Process
	mark    uint64
	tether  Tether
}

// Attach starts a command beside the sandbox's other processes: on a terminal of that size or, with nil, on pipes.
// Its process group dies with this process, since no other would know of it.
func (s *Sandbox) Attach(ctx context.Context, command Command, size *structs.TerminalSize) (*Attached, error) {
	a := &Attached{sandbox: s, mark: s.nextMark()}

	var err error
	switch {
	case size == nil:
		err = a.startOnPipes(ctx, command)
	case command.Container == nil:
		err = a.startOnTerminal(ctx, command, *size)
	default:
		err = a.startOnContainerTerminal(ctx, command, *size)
	}

	if err == nil {
		err = a.tether.HoldLeader(a.process)
	}
	if err != nil {
		if a.process != nil {
			a.sandbox.killFamily(a.process, a.mark)
		}
		a.Close()
		return nil, err
	}
	return a, nil
}

func (a *Attached) startOnPipes(ctx context.Context, command Command) (err error) {
	defer func() { _, _, _ = command.Stdin.Close(), command.Stdout.Close(), command.Stderr.Close() }()

	if command.Stdin, a.Input, err = outputPipe(command.User); err != nil {
		return err
	}
	if a.Output, command.Stdout, err = outputPipe(command.User); err != nil {
		return err
	}
	if a.Stderr, command.Stderr, err = outputPipe(command.User); err != nil {
		return err
	}
	a.process, err = a.sandbox.spawn(ctx, command, a.mark)
	return err
}

// Wait returns once the command and its children are gone. If ctx ends first they are hung up on, and the status is nil.
func (a *Attached) Wait(ctx context.Context) *Status {
	defer a.sandbox.killFamily(a.process, a.mark)

	select {
	case <-a.process.Done():
		return a.process.Status(0)
	case <-ctx.Done():
	}

	_ = a.process.Signal(unix.SIGHUP)
	select {
	case <-a.process.Done():
	case <-time.After(hangUpPatience):
	}
	return nil
}

// Drain has a read of the output that waits, and every later one, fail with os.ErrDeadlineExceeded. ReadLeft then has the rest.
func (a *Attached) Drain() {
	_, _ = a.Output.SetReadDeadline(time.Now()), a.Stderr.SetReadDeadline(time.Now())
}

// ReadLeft reads what is there already. A child that got away may hold the other end open for ever.
func ReadLeft(file *os.File, into []byte) (count int, err error) {
	err = control(file, func(fd int) (err error) {
		count, err = unix.Read(fd, into)
		return err
	})
	return max(0, count), err
}

// Close closes the files, and kills what is left of the command's process group.
func (a *Attached) Close() {
	a.tether.Cut()
	_, _, _ = a.Input.Close(), a.Output.Close(), a.Stderr.Close()
}

// control, unlike Fd, leaves the file non-blocking.
func control(file *os.File, use func(fd int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) { err = use(int(fd)) })
	return errors.Join(closed, err)
}
