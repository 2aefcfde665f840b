package rebalance

import (
	"cmp"
	"slices"

	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/structs"
)

// minds reports whether the job's tasks can clash with any.
func (j *job) minds() bool { return j.stance != allocator.Stance{} }

// clash returns how badly the task gets on with the tasks of other jobs on a machine, which may be nil.
func (p *planner) clash(t *task, m *machine) (sum int) {
	if m == nil || !t.job.minds() {
		return 0
	}

	p.steps -= len(m.tasks)
	for _, other := range m.tasks {
		if other.job != t.job {
			sum += t.job.stance.Clash(other.job.stance)
		}
	}
	return sum
}

// partNeighbours moves tasks to where they clash less. Each move lowers the sum of the clashes of all pairs, and worsens no spread.
func (p *planner) partNeighbours() {
	if !slices.ContainsFunc(p.jobs, (*job).minds) {
		return
	}

	for _, m := range p.machines {
		// The tasks of a job on one machine fare alike.
		stuck := map[*job]bool{}
		for _, t := range p.worstFirst(m) {
			switch {
			case p.spent():
				return
			case stuck[t.job]:
			case p.part(t):
				p.gain.TasksParted++
			default:
				stuck[t.job] = true
			}
		}
	}
}

// worstFirst returns the tasks of a machine that clash and may move. Among equals, one that is latency-sensitive is restarted last.
func (p *planner) worstFirst(m *machine) (tasks []*task) {
	clashes := map[*job]int{}
	for _, t := range m.tasks {
		if !t.movable || !t.job.minds() {
			continue
		}
		if _, known := clashes[t.job]; !known {
			clashes[t.job] = p.clash(t, m)
		}
		if clashes[t.job] > 0 {
			tasks = append(tasks, t)
		}
	}

	urgency := func(t *task) int {
		if t.job.stance.Sensitive() {
			return 2 * clashes[t.job]
		}
		return 2*clashes[t.job] + 1
	}
	slices.SortStableFunc(tasks, func(a, b *task) int { return cmp.Compare(urgency(b), urgency(a)) })
	return tasks
}

// part moves a task to where it has no bad neighbour, or else to where they are at most half as bad. Less is not worth a restart.
func (p *planner) part(t *task) bool {
	here := p.clash(t, t.on)
	if here == 0 {
		return false
	}

	for _, bearable := range slices.Compact([]int{0, here / 2}) {
		s := p.newSearch(t, forNeighbours)
		if s.bearable = bearable; s.anywhere() != nil {
			p.move(t, s.best, structs.GoalInterference)
			return true
		}
	}
	return false
}

// neighbourhoods are the machines that tasks with a stance have left and entered.
type neighbourhoods struct{ left, entered map[*machine]bool }

// neededBy reports whether the step could be for the worse if an earlier one has not been made.
func (n *neighbourhoods) neededBy(s *step) bool {
	return s.task.job.minds() && (n.left[s.to] || n.entered[s.from])
}

func (n *neighbourhoods) add(s *step) {
	if !s.task.job.minds() {
		return
	}
	if n.left == nil {
		n.left, n.entered = map[*machine]bool{}, map[*machine]bool{}
	}
	n.left[s.from], n.entered[s.to] = true, true
}
