package rebalance

import (
	"cmp"
	"slices"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// makeRoom keeps room for each task that waits, the most important first, and moves others where there is none.
// The room stays kept, so no lesser goal fills it. A machine that is half cleared needs the fewest moves, so the next plan goes on with it.
func (p *planner) makeRoom() {
	jobs := slices.DeleteFunc(slices.Clone(p.jobs), func(j *job) bool { return j.whole })
	slices.SortStableFunc(jobs, func(a, b *job) int {
		return cmp.Or(cmp.Compare(b.member.Priority(b.Job), a.member.Priority(a.Job)), a.CreatedAt.Compare(b.CreatedAt))
	})

	for _, j := range jobs {
		if p.spent() || (!j.spec.Borrow && !p.ledger.OpenIn(j.member, "", j.amount)) {
			continue
		}

		h := housing{planner: p, job: j, stuck: map[*job]bool{}}
		if p.attempt(func() bool { return h.houseAll() || !j.spec.Gang }) {
			p.gain.TasksHoused += h.housed
		}
	}
}

// housing finds room for one job's tasks.
type housing struct {
	*planner

	job *job
	// sites are the machines that are still worth trying, once clearing has begun.
	sites    []*machine
	clearing bool
	// stuck are the jobs of which a task has found nowhere to go.
	stuck map[*job]bool
	// housed counts the tasks that have room thanks to a move.
	housed int
}

func (h *housing) houseAll() bool {
	count := 0
	for _, t := range h.job.tasks {
		if !t.waits {
			continue
		}
		if h.spent() || !h.house(t) {
			return false
		}

		if count++; h.clearing && h.job.spec.Gang {
			h.housed = count
		} else if h.clearing {
			h.housed++
		}
	}
	return true
}

func (h *housing) house(t *task) bool {
	// Once no machine has had room, only the one that was cleared last can have any.
	s, machines := h.newSearch(t, forNothing), h.machines
	if h.clearing {
		machines = h.sites[:min(1, len(h.sites))]
	}
	if s.among(machines, true); s.best == nil {
		s.among(machines, false)
	}
	if s.best != nil {
		h.move(t, s.best, "")
		return true
	}

	if !h.clearing {
		h.sites, h.clearing = h.survey(t), true
	}
	for ; len(h.sites) > 0 && !h.spent(); h.sites = h.sites[1:] {
		if h.clear(h.sites[0], t) {
			return true
		}
	}
	return false
}

// survey returns the machines on which room could be made, those that need the fewest moves first.
func (h *housing) survey(t *task) (sites []*machine) {
	moves := make([]int, len(h.machines))
	for _, m := range h.machines {
		if h.steps -= stepsToCheck; m.room.Down || len(m.tasks) == 0 || !h.admits(t, m) {
			continue
		}
		if moves[m.number] = len(h.inTheWay(m)); moves[m.number] > 0 {
			sites = append(sites, m)
		}
	}

	slices.SortStableFunc(sites, func(a, b *machine) int { return cmp.Compare(moves[a.number], moves[b.number]) })
	return sites
}

// clear houses the task on the machine. Each try that fails finds another job that is stuck, and the next does without that.
func (h *housing) clear(m *machine, t *task) bool {
	for known := -1; known < len(h.stuck) && !h.spent(); {
		known = len(h.stuck)
		if leaving := h.inTheWay(m); len(leaving) > 0 && h.attempt(func() bool { return h.replace(leaving, m, t) }) {
			return true
		}
	}
	return false
}

func (h *housing) replace(leaving []*task, m *machine, t *task) bool {
	for _, other := range leaving {
		if !h.rehouse(other, forNothing, structs.GoalRoom) {
			h.stuck[other.job] = true
			return false
		}
	}
	if !h.admits(t, m) {
		return false
	}

	h.move(t, m, "")
	return true
}

// inTheWay returns the tasks that must leave for one of the job's to fit, the heaviest first, or nil if that is not worth it.
func (h *housing) inTheWay(m *machine) []*task {
	spec, room := &h.job.spec.TaskSpec, m.room
	movable := slices.DeleteFunc(slices.Clone(m.tasks), func(t *task) bool { return !t.movable || h.stuck[t.job] })
	slices.SortStableFunc(movable, heaviestFirst)
	h.steps -= stepsToPrice * (1 + len(movable))

	for _, t := range movable {
		room = t.without(&room)
	}
	if room.Check(spec, nil, nil) != fit.Fits {
		return nil
	}

	// The lightest stay if they can, which leaves the fewest to move.
	var leaving []*task
	for _, t := range slices.Backward(movable) {
		placement := &t.record.Placement
		if kept := room.With(t.job.SpecOf(t.record), placement.Ports, placement.GPUs); kept.Check(spec, nil, nil) == fit.Fits {
			room = kept
		} else {
			leaving = append(leaving, t)
		}
	}
	if len(leaving) >= worthOfHousing {
		return nil
	}
	slices.Reverse(leaving)
	return leaving
}
