package interference

import (
	"fmt"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// The levels at which a trait shows. It is absent below half of that.
const (
	// heavyCPU is in thousandths of what a machine offers.
	heavyCPU     = 250
	heavyTraffic = structs.Bytes(50_000_000)
	// hurtingStalls is in thousandths of the time.
	hurtingStalls = 100
)

// maxTasksRead bounds the tasks that stand for their job in one round, and maxTasksTried those that are asked for a sample.
const (
	maxTasksRead  = 32
	maxTasksTried = 4 * maxTasksRead
)

// Samples returns what a task uses, and whether that is known.
type Samples func(structs.TaskID, *shard.Task) (structs.Usage, bool)

// reading is what some of a job's tasks use now.
type reading struct {
	// cpu is in thousandths of their machines, and cores in the unit of structs.CPU.
	cpu, cores, disk, network mean
	// worst is the longest wait that a neighbour may have caused. It is nil if no stalls are measured.
	worst *stall
}

type mean struct{ sum, count int64 }

func (m *mean) add(value int64) { m.sum, m.count = m.sum+value, m.count+1 }

func (m *mean) value() int64 { return m.sum / max(1, m.count) }

type stall struct {
	thousandths int
	awaited     string
}

// read begins at a different task in each round, so that all of a large job is heard in time.
func read(member *shard.Entitlement, job *shard.Job, samples Samples, round int) (r reading) {
	span := job.Span()
	for tried := 0; tried < min(span, maxTasksTried) && r.cpu.count < maxTasksRead; tried++ {
		index := (round*maxTasksRead + tried) % span
		task := job.Task(index)
		if !task.Placed() {
			continue
		}
		if used, known := samples(structs.TaskID{Entitlement: member.Name, Job: job.Name, Index: index}, task); known {
			r.add(used, job.SpecOf(task), member.Machine(task.Placement.Machine).Facts)
		}
	}
	return r
}

func (r *reading) add(used structs.Usage, spec *structs.TaskSpec, facts *structs.Facts) {
	r.cpu.add(int64(used.CPU * 1000 / max(1, facts.Capacity.CPU)))
	r.cores.add(int64(used.CPU))
	if used.Disk != nil {
		r.disk.add(int64(used.Disk.Total()))
	}
	if used.Network != nil {
		r.network.add(int64(used.Network.Total()))
	}
	if used.Stalls != nil {
		if own := stallOf(used, &spec.Resources); r.worst == nil || own.thousandths > r.worst.thousandths {
			r.worst = &own
		}
	}
}

// stallOf leaves out the waits that a task may have brought on itself: by its cap, on its own cores,
// beyond its request, by its own traffic, or at its limit of memory.
func stallOf(used structs.Usage, asked *structs.TaskResources) (worst stall) {
	if used.CPU <= asked.CPU && asked.CPUMax == 0 && !asked.Exclusive {
		worst = stall{used.Stalls.CPU, "cpu"}
	}
	if used.Disk != nil && used.Disk.Total() < heavyTraffic/2 && used.Stalls.IO > worst.thousandths {
		worst = stall{used.Stalls.IO, "I/O"}
	}
	return worst
}

// sign is what a reading says of one trait. With neither shown nor absent it says nothing.
type sign struct{ measured, shown, absent bool }

func signOf(measured bool, value, level int64) sign {
	return sign{measured: measured, shown: measured && value >= level, absent: measured && value < level/2}
}

// signOf takes a job to have callers that wait if it is a service with a port.
func (r *reading) signOf(trait structs.Trait, spec *structs.Job) sign {
	switch {
	case trait == structs.HeavyOn(structs.SharedCPU):
		return signOf(r.cpu.count > 0, r.cpu.value(), heavyCPU)
	case trait == structs.HeavyOn(structs.SharedDisk):
		return signOf(r.disk.count > 0, r.disk.value(), int64(heavyTraffic))
	case trait == structs.HeavyOn(structs.SharedNetwork):
		return signOf(r.network.count > 0, r.network.value(), int64(heavyTraffic))
	case spec.Type != structs.JobService || len(spec.Ports) == 0 || spec.Opportunistic:
		return sign{measured: true, absent: true}
	case r.worst == nil:
		return sign{}
	}
	return signOf(true, int64(r.worst.thousandths), hurtingStalls)
}

// reason words a reading in which the trait shows.
func (r *reading) reason(trait structs.Trait) string {
	const megabyte = 1_000_000
	switch trait {
	case structs.HeavyOn(structs.SharedCPU):
		return fmt.Sprintf("a task used %s cores, %d%% of its machine", structs.CPU(r.cores.value()), r.cpu.value()/10)
	case structs.HeavyOn(structs.SharedDisk):
		return fmt.Sprintf("a task read and wrote %d MB a second", r.disk.value()/megabyte)
	case structs.HeavyOn(structs.SharedNetwork):
		return fmt.Sprintf("a task sent and received %d MB a second", r.network.value()/megabyte)
	}
	return fmt.Sprintf("it serves a port, and a task that used little %s waited for it %d%% of the time",
		r.worst.awaited, r.worst.thousandths/10)
}
