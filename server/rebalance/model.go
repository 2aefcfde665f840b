package rebalance

import (
	"cmp"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// planner is a copy of the family's machines and tasks, on which moves are tried.
type planner struct {
	Scene

	// machines are those that are held, then a sample of the free ones, and last those that are weighed for a swap.
	machines []*machine
	byID     map[string]*machine
	jobs     []*job

	levels     map[structs.Level]*level
	conditions map[string]*condition
	programs   fleet.Programs
	// prices holds no machines, only the mix of tasks.
	prices *fleet.Index
	gauges []*gauge
	// shunned is the gauge that is being cooled, or nil.
	shunned *gauge

	ledger shard.Ledger
	// headroom is nil where there is no pool.
	headroom *root.Headroom
	// system has the specs of the family's system jobs.
	system []*structs.Job
	watts  wattBooks

	journal []step
	swaps   []Swap
	gain    structs.RebalanceGain
	steps   int
	cut     bool
}

type machine struct {
	// freeCPU and freeMemory repeat the room, so that a glance reads one cache line.
	freeCPU    structs.CPU
	freeMemory structs.Bytes
	// tasks are those that hold it, which system tasks do not.
	tasks []*task
	// free says that it is in the pool, and anchored that it has a task or volume that stays.
	free, anchored bool
	// weight is the sum of its tasks' when emptying begins.
	weight int64

	fleet.Machine

	number int
	room   fit.Room
	// before is its room in the scene.
	before *fit.Room
	gauges [len(heats)]*gauge
	// power is nil unless it is in a domain that has a limit.
	power *fit.Power
	// reserving is its room with all that has arrived and nothing gone, since watts come back only some time after a task leaves.
	reserving fit.Room
}

func (m *machine) idle() bool { return len(m.tasks) == 0 && !m.anchored }

func (m *machine) setRoom(room fit.Room) {
	m.room, m.freeCPU, m.freeMemory = room, room.Capacity.CPU-room.Used.CPU, room.Capacity.Memory-room.Used.Memory
	if room.Down {
		m.freeCPU = -1
	}
}

type job struct {
	*shard.Job

	member *shard.Entitlement
	// spec is the newest, which a task that moves is placed by.
	spec   *structs.Job
	amount structs.Amount
	weight int64
	policy fleet.Policy
	stance allocator.Stance
	tasks  []*task
	// whole says that none of its tasks waits or is on a machine that is down.
	whole bool

	rules
}

type task struct {
	job    *job
	index  int
	record *shard.Task
	// on is nil for one that has no machine.
	on *machine
	// movable ends with its first move, and waits says that it needs a machine.
	movable, waits bool
	// charged says that it counts against its quotas.
	charged bool
	// demand is its part of each gauge of its machine.
	demand [len(heats)]int64
}

func (t *task) ref() structs.TaskID {
	return structs.TaskID{Entitlement: t.job.member.Name, Job: t.job.Name, Index: t.index}
}

// without returns a room of the machine that the scene has the task on, once it has left.
func (t *task) without(room *fit.Room) fit.Room {
	return room.Without(t.job.SpecOf(t.record), t.record.Placement.Ports, t.record.Placement.GPUs)
}

func with(room *fit.Room, spec *structs.TaskSpec) fit.Room {
	return room.Taking(spec, room.PickPorts(spec, 0), room.PickGPUs(spec))
}

func heaviestFirst(a, b *task) int { return cmp.Compare(b.job.weight, a.job.weight) }

// weightOf says how hard a task is to move: a core for the restart, and its size, with 4 GiB as a core and a GPU as eight.
// The rates are fixed, so that machines compare alike from one plan to the next.
func weightOf(amount structs.Amount) int64 {
	const core = int64(structs.Core)
	return core + int64(amount.CPU) + int64(amount.Memory/structs.MiB)*core/4096 + int64(amount.GPU)*8*core/int64(structs.WholeGPU)
}
