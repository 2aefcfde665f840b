package profile

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/twine/twine/agent/program"
)

const (
	// askTimeout bounds a program that only reads, and changeTimeout one that changes the machine.
	askTimeout    = 30 * time.Second
	changeTimeout = 15 * time.Minute
)

var errSignalled = errors.New("was ended by a signal")

// runProgram returns what a program printed. The error has the last line of its standard error.
func runProgram(ctx context.Context, timeout time.Duration, name string, arguments ...string) (string, error) {
	path, err := program.Find(name)
	if err != nil {
		return "", err
	}

	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var output, complaint program.Tail
	err = program.Run(ctx, &output, &complaint, path, arguments...)

	exit, ran := errors.AsType[*exec.ExitError](err)
	switch name := filepath.Base(name); {
	case err == nil:
		return output.String(), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("%s took longer than %s", name, timeout)
	case !ran:
		return "", fmt.Errorf("%s cannot be run: %s", name, withoutPath(err).Error())
	case !exit.Exited():
		return "", fmt.Errorf("%s %w", name, errSignalled)
	default:
		return "", errors.New(strings.TrimSuffix(fmt.Sprintf("%s exited with %d: %s", name, exit.ExitCode(), complaint.LastLine()), ": "))
	}
}
