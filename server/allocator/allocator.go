// Package allocator chooses machines for a shard's tasks: among those that their entitlement
// holds, from the free pool, by recalling them from others, or by preempting lesser tasks. It
// keeps a fleet.Index in step with each owner's machines, and puts jobs' records to it as requests.
//
// It is a pure core: it reads no clock and commits nothing. Why a task needs a machine is the scheduler's business.
package allocator

import (
	"slices"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// Scene is what one plan for an owner and its children is made on.
type Scene struct {
	Owner *shard.Entitlement
	// Root is nil where there is no pool, and Reachable says whether it can be asked for machines now.
	Root      *root.State
	Reachable bool
	// System are the family's system jobs, for which a machine that is taken keeps room.
	System []*shard.Job
}

// Allocator plans placements in one Scene. It remembers what it has planned, so that all of that fits together.
type Allocator struct {
	Scene

	mirror   *mirror
	pool     *pool
	caughtUp bool

	books
	neighbourhood
	// planned has the machines of each job's placings, and touched all whose room has been changed.
	planned map[structs.JobID][]string
	touched map[string]bool
	// adopted has those of them that the plan is to place tasks on now.
	adopted map[structs.JobID][]string
	// housing is worked out from planned when it is asked for.
	housing map[string]bool
	// coming are the machines in the index that the owner has to wait for.
	coming map[string]bool
	// lesser is nil until a task is to preempt.
	lesser *lesser
	// others is nil until a task is to recall.
	others *others
	// outgoing is the task whose replacement is being planned while it still runs, or nil.
	outgoing *tenant
	// wish is nil unless tasks are being Steered.
	wish *shard.Relocation
}

// books is what has been planned, apart from the machines' room.
type books struct {
	ledger shard.Ledger
	// headroom is nil where there is no pool.
	headroom *root.Headroom
	claim    root.Claim
	wattage  *wattage
	// victims are the tasks that are to make way.
	victims []structs.TaskID
}

func (b *books) copy() books {
	copied := *b
	copied.ledger, copied.wattage = b.ledger.Copy(), b.wattage.copy()
	if b.headroom != nil {
		copied.headroom = b.headroom.Copy()
	}
	return copied
}

// Begin returns an Allocator that has planned nothing. It ends the owner's last
// one, whose placings count from now on only if the scene has them.
func (x *Indexes) Begin(scene Scene) *Allocator {
	name := scene.Owner.Name
	a := &Allocator{
		Scene: scene, mirror: x.mirrorOf(name), pool: &x.pool,
		planned: map[structs.JobID][]string{}, adopted: map[structs.JobID][]string{},
		touched: map[string]bool{}, coming: map[string]bool{},
	}

	a.claim.Entitlement, a.wattage = name, newWattage(scene.Root)
	if scene.Root != nil && scene.Root.Entitlement(name) != nil {
		a.headroom = scene.Root.Headroom(name)
	}
	return a
}

// Claim returns what root must grant or recall for the plan.
func (a *Allocator) Claim() root.Claim {
	claim := a.claim
	claim.Allow = a.wattage.claims()
	return claim
}

// Attempt calls plan, and undoes all that it planned for the job unless it reports success.
func (a *Allocator) Attempt(job *shard.Job, plan func() bool) bool {
	mark, before, placed := a.index().Mark(), a.copy(), a.planned[idOf(job)]
	if plan() {
		a.index().Keep(mark)
		return true
	}

	a.index().Rewind(mark)
	a.forgetArrivals(job, a.planned[idOf(job)][len(placed):])
	a.books, a.planned[idOf(job)] = before, placed
	if a.lesser != nil {
		a.lesser.reset(a.victims)
	}
	return false
}

// Place chooses machines for a batch of a job's tasks, which are all to run the version, by that version's
// rules: within the quotas if it can, and else beyond them if the job borrows. It also returns the tasks that fit nowhere.
func (a *Allocator) Place(job *shard.Job, version *shard.Version, indexes []int) (placings []shard.Placing, left []int) {
	if placings, left = a.place(job, version, indexes); len(left) == 0 {
		return placings, nil
	}
	sooner, left := a.forgo(job, version, left)
	return append(placings, sooner...), left
}

func (a *Allocator) place(job *shard.Job, version *shard.Version, indexes []int) (placings []shard.Placing, left []int) {
	left = indexes
	for _, borrowed := range a.ways(job) {
		for len(left) > 0 {
			tasks, request, limits := left, a.request(job, version, left), a.limitsFor(job, version, borrowed)
			offered := limits.offerFree(request)
			choices := a.index().Place(request)

			for _, choice := range choices {
				placings = append(placings, a.plan(job, version, tasks[choice.Task], choice, borrowed))
			}

			// A task is left only when the quota is used up, or it fits on none of all the free machines.
			if left = unchosen(tasks, choices); len(left) == 0 || offered == nil || offered.whole || !limits.mayTake() {
				break
			}
			offered.widen(a.Root, a.headroom.Profile, offered.index.Len()+sampleSize)
		}
	}
	return placings, left
}

// ways returns, in the order in which they are tried, whether a task is borrowed.
func (a *Allocator) ways(job *shard.Job) []bool {
	if job.Newest().Spec.Borrow && a.member(job).Bounded() {
		return []bool{false, true}
	}
	return []bool{false}
}

func unchosen(tasks []int, choices []fleet.Choice) (left []int) {
	for i, index := range tasks {
		if len(choices) > 0 && choices[0].Task == i {
			choices = choices[1:]
		} else {
			left = append(left, index)
		}
	}
	return left
}

// PlaceOn plans a system task, or one that has volumes, on one given machine, if it fits there.
func (a *Allocator) PlaceOn(job *shard.Job, version *shard.Version, index int, machine *shard.Machine) (shard.Placing, bool) {
	a.refresh(machine)
	limits := a.limitsFor(job, version, a.member(job).BarsLoan(machine.Loan))
	before := describe(machine)
	if before.Room = new(*a.index().Room(machine.ID)); !limits.Allows(before) {
		return shard.Placing{}, false
	}

	choice, fits := a.index().PlaceOn(machine.ID, &version.Spec.TaskSpec, seed(job, index))
	if !fits {
		return shard.Placing{}, false
	}
	limits.Use(before)
	return a.plan(job, version, index, choice, limits.borrowed), true
}

// CrowdsOut reports whether a system task on the machine would take the room that another task has there.
func (a *Allocator) CrowdsOut(machine *shard.Machine, system, other *structs.TaskSpec) bool {
	a.refresh(machine)
	room := a.index().Room(machine.ID)
	if room.Check(system, nil, nil) != fit.Fits || room.Check(other, nil, nil) != fit.Fits {
		return false
	}

	left := room.With(system, room.PickPorts(system, 0), room.PickGPUs(system))
	return left.Check(other, nil, nil) != fit.Fits
}

// Meets reports whether the machine meets all that the job's newest version requires.
func (a *Allocator) Meets(job *shard.Job, machine *shard.Machine) bool {
	return Meets(&a.mirror.programs, job, machine)
}

// Meets reports whether the machine meets all that the job's newest version requires.
func Meets(programs *fleet.Programs, job *shard.Job, machine *shard.Machine) bool {
	require := job.Newest().Spec.Require
	return len(require) == 0 || programs.Unmet(require, describe(machine)) < 0
}

func idOf(job *shard.Job) structs.JobID { return job.Newest().Spec.ID() }

// member returns the job's entitlement.
func (a *Allocator) member(job *shard.Job) *shard.Entitlement {
	return a.Owner.Relative(job.Newest().Spec.Entitlement)
}

func (a *Allocator) index() *fleet.Index {
	if !a.caughtUp {
		a.mirror.catchUp(a.Owner)
		a.caughtUp = true
	}
	return a.mirror.index
}

// refresh makes sure of a machine, because the state may be newer than the changes that have been noticed.
func (a *Allocator) refresh(machine *shard.Machine) {
	if !a.touched[machine.ID] {
		a.index().Set(describe(machine))
	}
}

func (a *Allocator) plan(job *shard.Job, version *shard.Version, index int, choice fleet.Choice, borrowed bool) shard.Placing {
	a.occupy(job, choice.Machine)
	after, _ := job.Task(index).NewestPlacement()
	return shard.Placing{
		Index: index, After: after, Version: version.Number,
		Machine: choice.Machine, Ports: choice.Ports, GPUs: choice.GPUs, Borrowed: borrowed,
	}
}

// occupy notes that a task of the job has been given room in the index.
func (a *Allocator) occupy(job *shard.Job, machine string) {
	id := idOf(job)
	a.planned[id] = append(a.planned[id], machine)
	a.noteArrival(job, machine)
	a.touched[machine], a.housing = true, nil
	a.mirror.doubt(machine)
}

// Houses reports whether the plan has given a task that holds machines room on this one, now or for later.
func (a *Allocator) Houses(machine string) bool {
	if a.housing == nil {
		a.housing = map[string]bool{}
		for id, machines := range a.planned {
			if a.Owner.Relative(id.Entitlement).Job(id.Name).HoldsMachines() {
				for _, machine := range machines {
					a.housing[machine] = true
				}
			}
		}
	}
	return a.housing[machine]
}

// Adopt says which of a job's placings the plan holds. The room of its others is only kept.
func (a *Allocator) Adopt(job *shard.Job, placings []shard.Placing) {
	for _, placing := range placings {
		a.adopted[idOf(job)] = append(a.adopted[idOf(job)], placing.Machine)
	}
}

// MachinesOf returns the machines on which the plan has given the job's tasks room, now or for later.
func (a *Allocator) MachinesOf(job *shard.Job) []string { return slices.Clone(a.planned[idOf(job)]) }
