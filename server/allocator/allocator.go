// Package allocator chooses machines for a shard's tasks: among those that their entitlement
// holds, from the free pool, by recalling them from others, or by preempting lesser tasks. It
// keeps a fleet.Index in step with each owner's machines, and puts jobs' records to it as requests.
//
// It is a pure core: it reads no clock and commits nothing. Why a task needs a machine is the scheduler's business.
package allocator

import (
	"slices"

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

// claimFree adds a free machine to the claim. Unless it is a loan, it uses up some of the promise.
func (a *Allocator) claimFree(ticket root.Ticket, facts *structs.Facts, loan bool) {
	if loan {
		a.claim.Borrow = append(a.claim.Borrow, ticket)
		return
	}
	a.claim.Own = append(a.claim.Own, ticket)
	a.headroom.Count(facts, +1)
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
