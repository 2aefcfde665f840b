package usage

import (
	"cmp"
	"slices"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// firstRecord is how much of a new job is stored without waiting for its period to end.
const firstRecord = 3 * peer.UsageInterval

// period adds up a job's samples within one structs.UsagePeriod. Each stands for one peer.UsageInterval.
type period struct {
	first, last time.Time
	samples     int64

	cpu, memory, network, disk float64
	stalls                     structs.Stalls
	peakMemory                 structs.Bytes
	// cpuOf has the sum for each task.
	cpuOf map[int]structs.CPU
}

func (p *period) endedBy(now time.Time) bool {
	return p.samples > 0 && !now.Truncate(structs.UsagePeriod).Equal(p.first.Truncate(structs.UsagePeriod))
}

func (p *period) covered() time.Duration {
	if p.samples == 0 {
		return 0
	}
	return (p.last.Sub(p.first) + peer.UsageInterval).Round(peer.UsageInterval)
}

func (p *period) add(sample Sample) {
	if p.samples == 0 {
		p.first, p.cpuOf = sample.At, map[int]structs.CPU{}
	}
	p.last, p.samples = sample.At, p.samples+1

	used, stalls := sample.Used, sample.Used.Stalls.Any()
	p.cpu, p.memory = p.cpu+float64(used.CPU), p.memory+float64(used.Memory)
	p.network, p.disk = p.network+float64(used.Network.Total()), p.disk+float64(used.Disk.Total())
	p.stalls = structs.Stalls{CPU: p.stalls.CPU + stalls.CPU, Memory: p.stalls.Memory + stalls.Memory, IO: p.stalls.IO + stalls.IO}
	p.peakMemory = max(p.peakMemory, used.Memory)
	p.cpuOf[sample.Task.Index] += used.CPU
}

func (p *period) point() structs.UsagePoint {
	count, whole := float64(p.samples), int(p.samples)
	point := structs.UsagePoint{
		Start:       p.first,
		Seconds:     int64(p.covered().Seconds()),
		TaskSeconds: p.samples * int64(peer.UsageInterval.Seconds()),
		CPU:         structs.CPU(p.cpu / count),
		Memory:      structs.Bytes(p.memory / count),
		PeakMemory:  p.peakMemory,
		Network:     structs.Bytes(p.network / count),
		Disk:        structs.Bytes(p.disk / count),
		Stalls:      structs.Stalls{CPU: p.stalls.CPU / whole, Memory: p.stalls.Memory / whole, IO: p.stalls.IO / whole},
	}

	// A task that ran for part of the time is averaged over all of it, so that a burst at its start does not pass for its peak.
	point.PeakCPU = point.CPU
	for _, sum := range p.cpuOf {
		point.PeakCPU = max(point.PeakCPU, sum/structs.CPU(p.covered()/peer.UsageInterval))
	}
	return point
}

func sortRecords(records []shard.UsageRecord) {
	slices.SortFunc(records, func(a, b shard.UsageRecord) int {
		return cmp.Or(shard.CompareJobs(a.Job, b.Job), a.Through.Compare(b.Through))
	})
}
