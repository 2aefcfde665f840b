package profile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

const (
	// askTimeout bounds a program that only reads, and changeTimeout one that changes the machine.
	askTimeout    = 30 * time.Second
	changeTimeout = 15 * time.Minute
	// keptOutput is how much of the end of a program's output is kept.
	keptOutput = 4096
)

var errSignalled = errors.New("was ended by a signal")

// findProgram looks also where only root's PATH does.
func findProgram(name string) (string, error) {
	for _, dir := range []string{"", "/usr/sbin", "/sbin"} {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed", name)
}

// runProgram returns what a program printed. The error has the last line of its standard error.
func runProgram(ctx context.Context, timeout time.Duration, name string, arguments ...string) (string, error) {
	path, err := findProgram(name)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	var output, complaint lastBytes
	program := exec.CommandContext(ctx, path, arguments...)
	program.Stdout, program.Stderr, program.WaitDelay = &output, &complaint, time.Second
	tieToAgent(program)

	// The program's life is tied to the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	switch err, name := program.Run(), filepath.Base(name); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return strings.TrimSpace(string(output)), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("%s took longer than %s", name, timeout)
	case program.ProcessState == nil:
		return "", fmt.Errorf("%s cannot be run: %s", name, withoutPath(err).Error())
	case !program.ProcessState.Exited():
		return "", fmt.Errorf("%s %w", name, errSignalled)
	default:
		text := bytes.TrimSpace(complaint)
		line := text[bytes.LastIndexByte(text, '\n')+1:]
		return "", errors.New(strings.TrimSuffix(fmt.Sprintf("%s exited with %d: %s", name, program.ProcessState.ExitCode(), line), ": "))
	}
}

// lastBytes keeps the end of what is written to it.
type lastBytes []byte

func (l *lastBytes) Write(data []byte) (int, error) {
	all := append(*l, data...)
	*l = all[max(0, len(all)-keptOutput):]
	return len(data), nil
}
