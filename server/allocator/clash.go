package allocator

import (
	"math/bits"
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// Stance is how a job's tasks get on with their neighbours. The zero value gets on with all.
type Stance struct {
	// Each has a bit for each of structs.SharedResources.
	heavyOn, hurtBy uint8
}

const (
	cpuBit  = 1 << 0
	allBits = 1<<4 - 1
	// hurtWeight is how much worse it is to slow a task that is latency-sensitive than one that is only heavy.
	hurtWeight = 4
)

// StanceOf returns that of a job's traits, whether declared or inferred.
func StanceOf(job *shard.Job) (s Stance) {
	for _, known := range job.Traits() {
		if known.Trait == structs.TraitLatencySensitive {
			s.hurtBy = allBits
		}
		for bit, resource := range structs.SharedResources {
			if known.Trait == structs.HeavyOn(resource) {
				s.heavyOn |= 1 << bit
			}
		}
	}

	if job.Newest().Spec.Resources.Exclusive {
		s.heavyOn, s.hurtBy = s.heavyOn&^cpuBit, s.hurtBy&^cpuBit
	}
	return s
}

// Sensitive reports whether any neighbour that is heavy can hurt it.
func (s Stance) Sensitive() bool { return s.hurtBy != 0 }

// contested returns what the two are both heavy on. CPU is left out, because each is sure of what it has reserved.
func (s Stance) contested(other Stance) uint8 { return s.heavyOn & other.heavyOn &^ cpuBit }

// Clash says how bad it is for tasks of two different jobs to share a machine. It is the same from either side, so a move
// that lowers one task's sum lowers that of the whole fleet. The allocator and the rebalancer both go by it.
func (s Stance) Clash(other Stance) int {
	hurts := bits.OnesCount8(s.hurtBy&other.heavyOn) + bits.OnesCount8(other.hurtBy&s.heavyOn)
	return hurtWeight*hurts + bits.OnesCount8(s.contested(other))
}

func (s Stance) over(other Stance) (resources []structs.SharedResource) {
	for bit, resource := range structs.SharedResources {
		if (s.hurtBy&other.heavyOn|other.hurtBy&s.heavyOn|s.contested(other))&(1<<bit) != 0 {
			resources = append(resources, resource)
		}
	}
	return resources
}

// Neighbours returns the other jobs on a machine that a job's tasks clash with.
func Neighbours(member *shard.Entitlement, job *shard.Job, machine *shard.Machine) (found []structs.Neighbour) {
	own := StanceOf(job)
	for id, tasks := range machine.Jobs() {
		over := own.over(StanceOf(member.Relative(id.Entitlement).Job(id.Name)))
		if len(over) > 0 && id != idOf(job) {
			found = append(found, structs.Neighbour{JobID: id, Tasks: tasks, Over: over})
		}
	}
	return found
}

// neighbourhood is what one plan knows of its jobs' stances. It stays empty while only jobs with no traits are planned.
type neighbourhood struct {
	stances map[structs.JobID]Stance
	// arrivals has, by machine, the job of each task with a stance that the plan has given room there.
	arrivals map[string][]structs.JobID
}

func (a *Allocator) stanceOf(id structs.JobID) Stance {
	stance, known := a.stances[id]
	if !known {
		if a.stances == nil {
			a.stances = map[structs.JobID]Stance{}
		}
		stance = StanceOf(a.Owner.Relative(id.Entitlement).Job(id.Name))
		a.stances[id] = stance
	}
	return stance
}

func (a *Allocator) noteArrival(job *shard.Job, machine string) {
	if !job.HasTraits() {
		return
	}
	if a.arrivals == nil {
		a.arrivals = map[string][]structs.JobID{}
	}
	a.arrivals[machine] = append(a.arrivals[machine], idOf(job))
}

func (a *Allocator) forgetArrivals(job *shard.Job, machines []string) {
	for _, machine := range machines {
		if at := slices.Index(a.arrivals[machine], idOf(job)); at >= 0 {
			a.arrivals[machine] = slices.Delete(a.arrivals[machine], at, at+1)
		}
	}
}

// clashesOf returns a request's Clash. It reads only the machines that are compared, and each of them once.
func (a *Allocator) clashesOf(job *shard.Job) func(machine string) int {
	if !job.HasTraits() {
		return nil
	}

	known := map[string]int{}
	return func(machine string) int {
		sum, asked := known[machine]
		if !asked {
			sum = a.clashOn(machine, idOf(job))
			known[machine] = sum
		}
		return sum
	}
}

func (a *Allocator) clashOn(machine string, job structs.JobID) (sum int) {
	own, guest := a.stanceOf(job), a.opportunistic(job)
	add := func(other structs.JobID, tasks int) {
		// An opportunistic task keeps nobody else from a machine.
		if other != job && (guest || !a.opportunistic(other)) {
			sum += tasks * own.Clash(a.stanceOf(other))
		}
	}

	if held := a.Owner.Machine(machine); held != nil {
		for other, tasks := range held.Jobs() {
			add(other, tasks)
		}
	}
	for _, other := range a.arrivals[machine] {
		add(other, 1)
	}
	return sum
}

func (a *Allocator) opportunistic(id structs.JobID) bool {
	return a.Owner.Relative(id.Entitlement).Job(id.Name).Opportunistic()
}
