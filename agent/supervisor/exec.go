package supervisor

import (
	"context"
	"time"

	"github.com/twine/twine/structs"
)

// MaxExecOutput bounds ExecResult.Output.
const MaxExecOutput = 4096

// ExecResult is how a command that ran in a task ended.
type ExecResult struct {
	// Code is the exit code, or 128 plus the number of the signal that killed it.
	Code int `json:"code"`
	// TimedOut says that it was killed for taking too long. Code is then not 0.
	TimedOut bool `json:"timed_out,omitempty"`
	// Output is the start of what it wrote to stdout and stderr.
	Output string `json:"output,omitempty"`
}

// Exec runs a command as the run's user, with its limits, directory and
// environment. The command and its children are killed after timeout, or when
// ctx ends. The error is CodeInvalid if the command could not be started. Any
// other error, such as CodeConflict for a run with no main process or
// CodeUnavailable for a supervisor that died, says nothing about the command.
func (c *Client) Exec(ctx context.Context, key Key, command []string, timeout time.Duration, env ...string) (ExecResult, error) {
	session, err := c.connected(ctx)
	if err != nil {
		return ExecResult{}, err
	}

	answer, err := session.call(ctx, request{Exec: &execRequest{Key: key, Command: command, Env: env, Timeout: timeout}})
	if err != nil {
		return ExecResult{}, err
	}
	if answer.Exec == nil {
		return ExecResult{}, structs.Errorf(structs.CodeInternal, "the supervisor gave no result for the command")
	}
	return *answer.Exec, nil
}
