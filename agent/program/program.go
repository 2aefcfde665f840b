// Package program finds and runs the machine's own programs for the agent: tools, hooks and scripts. It runs no
// task, and is not for the supervisor, which reaps all its children by itself.
package program

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// keptOutput is how much a Tail keeps.
const keptOutput = 4096

// Find returns a program's whole path. It looks also where only root's PATH does.
func Find(name string) (string, error) {
	for _, dir := range []string{"", "/usr/sbin", "/sbin"} {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", fmt.Errorf("%s is not installed", name)
}

// Run runs a program to its end. It is killed with its children when ctx ends, and dies with the
// agent, so that it never goes on beside the one that the next agent starts for the same step.
func Run(ctx context.Context, stdout, stderr io.Writer, path string, arguments ...string) error {
	command := exec.CommandContext(ctx, path, arguments...)
	command.Stdout, command.Stderr, command.WaitDelay = stdout, stderr, time.Second
	tieToAgent(command)

	// The kernel ties the program's life to the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	// A child that it has left behind may hold the output open.
	if err := command.Run(); !errors.Is(err, exec.ErrWaitDelay) {
		return err
	}
	return nil
}

// Tail keeps the end of what is written to it.
type Tail struct{ kept []byte }

func (t *Tail) Write(data []byte) (int, error) {
	t.kept = append(t.kept, data...)
	t.kept = t.kept[max(0, len(t.kept)-keptOutput):]
	return len(data), nil
}

// String leaves out the space around it.
func (t *Tail) String() string { return string(bytes.TrimSpace(t.kept)) }

// LastLine returns the last that is not empty.
func (t *Tail) LastLine() string {
	text := t.String()
	return text[strings.LastIndexByte(text, '\n')+1:]
}
