package supervisor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

const dialInterval = 2 * time.Millisecond

// dialOrLaunch connects to the supervisor's socket, and starts supervisors until one listens.
func dialOrLaunch(ctx context.Context, config Config) (net.Conn, error) {
	// Tasks' users may have to pass through to their directories.
	if err := os.MkdirAll(config.Dir, 0o711); err != nil {
		return nil, fmt.Errorf("make the supervisor's directory: %w", err)
	}

	output, err := os.OpenFile(filepath.Join(config.Dir, outputFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if errors.Is(err, os.ErrPermission) {
		return nil, fmt.Errorf("%s is another user's; run the agent as that user: %w", config.Dir, err)
	}
	if err != nil {
		return nil, fmt.Errorf("open the supervisor's log: %w", err)
	}
	defer func() { _ = output.Close() }()

	var exited <-chan error
	for {
		// Clients take turns to launch, or a spare supervisor might come up after a shutdown.
		myTurn := !errors.Is(syscall.Flock(int(output.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
		conn, err := dial(ctx, config.Dir)
		if err == nil {
			return conn, nil
		}
		if myTurn && exited == nil && ctx.Err() == nil {
			if exited, err = launch(config); err != nil {
				return nil, fmt.Errorf("start the supervisor: %w", err)
			}
		}

		select {
		case err := <-exited:
			if err != nil {
				return nil, fmt.Errorf("the supervisor did not start (%w): %s", err, lastOutput(config.Dir))
			}
			// Another supervisor holds the lock, and will either listen or exit.
			exited = nil
			time.Sleep(firstRetryDelay)
		case <-time.After(dialInterval):
		case <-ctx.Done():
			return nil, fmt.Errorf("the supervisor of %s does not answer: %w", config.Dir, ctx.Err())
		}
	}
}

// dial goes through an open directory, since a socket's address holds only 108 bytes.
func dial(ctx context.Context, dir string) (net.Conn, error) {
	handle, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = handle.Close() }()

	var dialer net.Dialer
	return dialer.DialContext(ctx, "unix", fmt.Sprintf("/proc/self/fd/%d/%s", handle.Fd(), socketFile))
}

// launch starts a supervisor in a session of its own, out of reach of the terminal's signals.
func launch(config Config) (<-chan error, error) {
	// Opened anew, so that the supervisor does not share the client's lock on it.
	output, err := os.OpenFile(filepath.Join(config.Dir, outputFile), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = output.Close() }()

	command := exec.Command(config.Command[0], slices.Concat(config.Command[1:], []string{config.Dir})...)
	command.Stdout, command.Stderr = output, output
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return nil, err
	}

	exited := make(chan error, 1)
	go func() { exited <- command.Wait() }()
	return exited, nil
}

func lastOutput(dir string) string {
	output, err := os.ReadFile(filepath.Join(dir, outputFile))
	if err != nil {
		return err.Error()
	}
	output = bytes.TrimSpace(output)
	return string(output[bytes.LastIndexByte(output, '\n')+1:])
}
