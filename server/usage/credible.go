package usage

import (
	"maps"
	"strings"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

const (
	// A machine may offer only a part of itself, and a task may use the rest, so these bounds are those of any machine.
	maxCPU     = 4096 * structs.Core
	maxTraffic = structs.TiB

	maxProblemBytes = 200
)

// credible reports whether a task could have used so much.
func credible(used structs.Usage, facts *structs.Facts, spec *structs.TaskSpec) bool {
	// Where no limit is enforced, a task may take more memory than it asked for, and processes that share pages each count them.
	maxMemory := 64 * max(facts.Capacity.Memory, spec.Resources.Memory, structs.GiB)
	stalls := used.Stalls.Any()

	return within(maxCPU, used.CPU) && within(maxMemory, used.Memory) && used.Processes >= 0 &&
		credibleTraffic(used.Network) && credibleTraffic(used.Disk) && within(structs.AlwaysStalled, stalls.CPU, stalls.Memory, stalls.IO)
}

func credibleTraffic(traffic *structs.Traffic) bool {
	return traffic == nil || within(maxTraffic, traffic.In, traffic.Out)
}

func within[T ~int | ~int64](most T, values ...T) bool {
	for _, value := range values {
		if value < 0 || value > most {
			return false
		}
	}
	return true
}

// dropAbsurdMetrics returns how many it has dropped.
func dropAbsurdMetrics(run *peer.RunUsage) (dropped int) {
	run.MetricProblem = peer.OneLine(strings.ToValidUTF8(run.MetricProblem[:min(len(run.MetricProblem), maxProblemBytes)], ""))

	sent := len(run.Metrics)
	if sent > structs.MaxMetrics {
		run.Metrics = nil
		return sent
	}
	run.Metrics = maps.Clone(run.Metrics)
	maps.DeleteFunc(run.Metrics, func(_ string, value float64) bool { return !structs.CredibleMetric(value) })

	if dropped = sent - len(run.Metrics); dropped > 0 {
		run.MetricProblem = "its value is negative, too large or not a number"
	}
	return dropped
}
