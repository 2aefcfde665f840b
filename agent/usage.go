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

		before, err := client.Measure(ctx, keys)
		if err != nil {
			return peer.UsageResult{Problem: err.Error()}
		}
		select {
		case <-time.After(structs.UsageWindow):
		case <-ctx.Done():
		}
		after, err := client.Measure(ctx, keys)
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
	return &structs.Usage{
		CPU: cpu, PowerCap: after.Cap, Memory: after.Memory, Processes: after.Processes,
		Network: trafficBetween(before.Network, after.Network, passed),
		Disk:    trafficBetween(before.Disk, after.Disk, passed),
		Stalls:  stallsBetween(before.Stalled, after.Stalled, passed),
	}
}

func trafficBetween(before, after *structs.Traffic, passed time.Duration) *structs.Traffic {
	if before == nil || after == nil {
		return nil
	}
	rate := func(bytes structs.Bytes) structs.Bytes {
		return structs.Bytes(float64(max(0, bytes)) / passed.Seconds())
	}
	return &structs.Traffic{In: rate(after.In - before.In), Out: rate(after.Out - before.Out)}
}

func stallsBetween(before, after *supervisor.Stalled, passed time.Duration) *structs.Stalls {
	if before == nil || after == nil {
		return nil
	}
	share := func(stalled time.Duration) int {
		return int(min(max(0, stalled), passed) * structs.AlwaysStalled / passed)
	}
	return &structs.Stalls{CPU: share(after.CPU - before.CPU), Memory: share(after.Memory - before.Memory), IO: share(after.IO - before.IO)}
}
