package autoscale

import (
	"cmp"
	"slices"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// A job's indexes stay dense, so it is always the highest that go. What can be chosen is which places it gives up:
// a task that stays takes over the place of one that goes, and so leaves a machine that then has no tenant.

// holding is the job's tasks on one machine.
type holding struct {
	machine *shard.Machine
	staying []int
	going   int
}

func (h *holding) size() int { return len(h.staying) + h.going }

// Takeovers returns the moves with which shrinking to the count frees the most machines.
func Takeovers(member *shard.Entitlement, job *shard.Job, count int) (takeovers []shard.Takeover) {
	holdings := holdingsOf(member, job, count)
	places := 0
	for _, h := range holdings {
		places += h.going
	}

	// Machines that are freed anyway come first, and then those that take the fewest places and moves.
	slices.SortStableFunc(holdings, func(a, b *holding) int {
		return cmp.Or(cmp.Compare(min(len(a.staying), 1), min(len(b.staying), 1)), a.size()-b.size(), len(a.staying)-len(b.staying))
	})

	var moving []int
	var vacated []string
	for _, h := range holdings {
		if h.size() <= places && h.freeable(member, job) {
			places, moving = places-h.size(), append(moving, h.staying...)
		} else if !h.machine.Room.Down {
			vacated = append(vacated, slices.Repeat([]string{h.machine.ID}, h.going)...)
		}
	}

	for i, index := range moving[:min(len(moving), len(vacated), maxTakeovers)] {
		target := shard.Target{Index: index, Placement: job.Task(index).Placement.ID}
		takeovers = append(takeovers, shard.Takeover{Target: target, To: vacated[i]})
	}
	return takeovers
}

// maxTakeovers bounds the restarts that one decision costs.
const maxTakeovers = 100

func holdingsOf(member *shard.Entitlement, job *shard.Job, count int) (holdings []*holding) {
	byMachine := map[string]*holding{}
	for index, task := range job.Tasks() {
		if !task.Placed() || task.Stopping() {
			continue
		}

		h := byMachine[task.Placement.Machine]
		if h == nil {
			h = &holding{machine: member.Machine(task.Placement.Machine)}
			byMachine[task.Placement.Machine], holdings = h, append(holdings, h)
		}
		if index < count {
			h.staying = append(h.staying, index)
		} else {
			h.going++
		}
	}
	return holdings
}

// freeable reports whether the job is the machine's only tenant, and could leave it.
func (h *holding) freeable(member *shard.Entitlement, job *shard.Job) bool {
	stays := func(ref structs.TaskID) bool {
		other := member.JobOf(ref)
		return other != job && other.HoldsMachines()
	}
	pinned := func(index int) bool { return !member.Movable(job, index) }
	return len(h.machine.Volumes) == 0 && !slices.ContainsFunc(h.machine.Tasks, stays) && !slices.ContainsFunc(h.staying, pinned)
}
