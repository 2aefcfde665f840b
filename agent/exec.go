package agent

import (
	"context"

	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/api/peer"
)

// execIn returns the function that runs a server's commands in tasks.
func execIn(client *supervisor.Client) func(context.Context, peer.ExecCall) peer.ExecResult {
	return func(ctx context.Context, call peer.ExecCall) peer.ExecResult {
		result, err := client.Exec(ctx, supervisor.Key{Task: call.Run.Task, Run: call.Run.Run}, call.Command, call.Timeout, call.Env...)
		if err != nil {
			return peer.ExecResult{Problem: err.Error()}
		}
		return peer.ExecResult{Code: result.Code, TimedOut: result.TimedOut, Output: result.Output}
	}
}
