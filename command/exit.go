package command

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	exitFailure = 1
	exitUsage   = 2
	// exitEndedEarly means that a wait ended before the change did. The change goes on.
	exitEndedEarly = 3
)

// exitError is an error with an exit code other than exitFailure.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string { return e.err.Error() }
func (e *exitError) Unwrap() error { return e.err }

// passedExit is the exit code of a command that ran elsewhere, and has said what it had to.
type passedExit int

func (e passedExit) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// usageErrorf reports a wrong command line.
func usageErrorf(format string, args ...any) error {
	return &exitError{code: exitUsage, err: fmt.Errorf(format, args...)}
}

func endedEarlyf(format string, args ...any) error {
	return &exitError{code: exitEndedEarly, err: fmt.Errorf(format, args...)}
}

// report prints a command's error, and returns its exit code.
func report(stderr io.Writer, err error) int {
	if err == nil {
		return 0
	}
	if code, passed := errors.AsType[passedExit](err); passed {
		return int(code)
	}

	code, prefix := exitFailure, "Error: "
	if coded, ok := errors.AsType[*exitError](err); ok {
		code = coded.code
	}
	if code == exitEndedEarly {
		prefix = ""
	}

	for line := range strings.SplitSeq(prefix+err.Error(), "\n") {
		_, _ = fmt.Fprintln(stderr, printable(line))
	}
	return code
}
