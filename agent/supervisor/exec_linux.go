package supervisor

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/twine/twine/agent/driver"
	"github.com/twine/twine/structs"
)

func (s *server) exec(ctx context.Context, req execRequest) (*ExecResult, error) {
	if req.Timeout <= 0 {
		return nil, structs.Errorf(structs.CodeInvalid, "a command in a task needs a timeout")
	}
	r, err := s.find(req.Key)
	if err != nil {
		return nil, err
	}
	notRunning := structs.Errorf(structs.CodeConflict, "%s is not running", req.Key)
	progress, admitted := r.admitExec()
	if !admitted {
		return nil, notRunning
	}
	defer r.execs.Add(-1)

	ctx, cancel := context.WithTimeout(ctx, req.Timeout)
	defer cancel()
	defer context.AfterFunc(r.alive, cancel)()

	var status *driver.Status
	var output []byte
	command, err := r.commandBeside(r.spec.Main(), expandAll(req.Command, r.expander(progress.Dir)), progress)
	if err == nil {
		command.Env = append(command.Env, req.Env...)
		status, output, err = r.sandbox.Exec(ctx, command, MaxExecOutput)
	}

	text := r.private.mask.Apply(string(output))
	_, faulty := errors.AsType[*driver.CommandError](err)
	switch {
	case r.alive.Err() != nil:
		return nil, notRunning
	case faulty:
		return nil, structs.Errorf(structs.CodeInvalid, "could not start: %s", shorten(err.Error()))
	case err != nil:
		return nil, fmt.Errorf("run a command in %s: %w", req.Key, err)
	case status == nil:
		return &ExecResult{Code: 128 + int(unix.SIGKILL), TimedOut: true, Output: text}, nil
	}
	return &ExecResult{Code: status.Code, Output: text}, nil
}

func (r *run) admitExec() (progress, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()

	now := r.record.progress
	if len(now.Processes) == 0 || now.MainExit != nil || now.Exit != nil || r.alive.Err() != nil {
		return now, false
	}
	r.execs.Add(1)
	return now, true
}
