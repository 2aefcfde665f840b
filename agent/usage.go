package agent

import (
	"context"
	"time"

	"github.com/twine/twine/agent/supervisor"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// measureWith returns the function that measures runs for a server.
func measureWith(client *supervisor.Client) func(context.Context, peer.UsageCall) peer.UsageResult {
	return func(ctx context.Context, call peer.UsageCall) peer.UsageResult {
		keys := make([]supervisor.Key, len(call.Runs))
		for i, run := range call.Runs {
			keys[i] = supervisor.Key(run)
		}

		before, err := client.Sample(ctx, keys)
		if err != nil {
			return peer.UsageResult{Problem: err.Error()}
		}
		select {
		case <-time.After(structs.UsageWindow):
		case <-ctx.Done():
		}
		after, err := client.Sample(ctx, keys)
		if err != nil {
			return peer.UsageResult{Problem: err.Error()}
		}

		var result peer.UsageResult
		for i := range keys {
			result.Used = append(result.Used, usageBetween(before[i], after[i]))
		}
		return result
	}
}

func usageBetween(before, after *supervisor.Sample) *structs.Usage {
	if before == nil || after == nil || after.At <= before.At {
		return nil
	}

	used, passed := max(0, after.CPUTime-before.CPUTime), after.At-before.At
	cpu := structs.CPU((used*time.Duration(structs.Core) + passed/2) / passed)
	return &structs.Usage{CPU: cpu, Memory: after.Memory, Processes: after.Processes}
}
