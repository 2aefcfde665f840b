package allocator

import (
	"cmp"
	"slices"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

// lesser is what the preemptions of one plan share.
type lesser struct {
	// groups are the family's jobs that have tasks to lose, by the lowest rank that one may have.
	groups []group
	// chosen are all the victims, and demoted those of them that keep their room.
	chosen, demoted map[structs.TaskID]bool
	// rooms are those of machines as they will be, where that is not what the index says.
	rooms map[string]fit.Room
}

type group struct {
	member *shard.Entitlement
	job    *shard.Job
	lowest Rank
}

func newLesser(owner *shard.Entitlement) *lesser {
	l := &lesser{demoted: map[structs.TaskID]bool{}}
	for member := range owner.Family() {
		for job := range member.Jobs() {
			if job.Tally.Placed > 0 && job.Type() != structs.JobSystem {
				mayBeBorrowed := job.Tally.Borrowed > 0 || (job.Newest().Spec.Borrow && member.BarsLoan(true))
				l.groups = append(l.groups, group{member, job, RankOf(member, job, mayBeBorrowed)})
			}
		}
	}

	slices.SortStableFunc(l.groups, func(a, b group) int { return cmp.Compare(a.lowest, b.lowest) })
	l.reset(nil)
	return l
}

// reset goes back to when only these victims had been chosen.
func (l *lesser) reset(victims []structs.TaskID) {
	l.chosen, l.rooms = map[structs.TaskID]bool{}, map[string]fit.Room{}
	for _, ref := range victims {
		l.chosen[ref] = true
	}
}

// upTo returns the groups that may have a task below the rank or, with equal, at it.
func (l *lesser) upTo(rank Rank, equal bool) []group {
	if equal {
		rank++
	}
	end, _ := slices.BinarySearchFunc(l.groups, rank, func(g group, rank Rank) int { return cmp.Compare(g.lowest, rank) })
	return l.groups[:end]
}

func (a *Allocator) openLesser() {
	if a.lesser == nil {
		a.lesser = newLesser(a.Owner)
	}
}

// roomLater returns a machine's room once the victims have gone, and the tasks that they go for have come.
func (a *Allocator) roomLater(id string) fit.Room {
	if room, known := a.lesser.rooms[id]; known {
		return room
	}

	a.refresh(a.Owner.Machine(id))
	room := *a.index().Room(id)
	for _, ref := range a.Owner.Machine(id).Tasks {
		if a.lesser.chosen[ref] && !a.lesser.demoted[ref] {
			victim := a.tenant(ref)
			room = victim.vacate(room)
		}
	}
	return room
}

// ledgerLater returns a copy of the ledger as it will be once the victims have gone.
func (a *Allocator) ledgerLater() shard.Ledger {
	ledger := a.ledger.Copy()
	for _, ref := range a.victims {
		victim := a.tenant(ref)
		ledger.Count(victim.member, victim.job, victim.task, -1)
	}
	return ledger
}

// keep holds room and quota on a machine for a task that will fit there later.
func (l *limits) keep(vetter fleet.Vetter, job *shard.Job, machine *shard.Machine, seed uint64) {
	room := l.roomLater(machine.ID)
	ports, gpus := room.PickPorts(l.spec, seed), room.PickGPUs(l.spec)
	l.lesser.rooms[machine.ID] = room.Taking(l.spec, ports, gpus)

	vetter.Reserve(machine.ID, ports, gpus)
	l.occupy(job, machine.ID)
	l.Use(fleet.Machine{ID: machine.ID, Facts: machine.Facts, Room: &room})
}
