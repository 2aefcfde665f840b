package fleet

import (
	"maps"
	"slices"

	"github.com/twine/twine/structs"
	"github.com/twine/twine/structs/expression"
)

// maxPrograms bounds the compiled expressions that are kept.
const maxPrograms = 256

// Programs keeps compiled conditions, with their results. The zero value is ready.
type Programs struct {
	compiled map[string]*expression.Program
}

// get returns nil for an expression that does not compile. The API refuses those, so
// it could only come from a newer server, and no machine is taken to meet it.
func (p *Programs) get(source string) *expression.Program {
	program, known := p.compiled[source]
	if !known {
		if p.compiled == nil || len(p.compiled) == maxPrograms {
			p.compiled = map[string]*expression.Program{}
		}
		program, _ = expression.Condition(source)
		p.compiled[source] = program
	}
	return program
}

// Holds reports whether the machine meets a condition.
func (p *Programs) Holds(condition string, machine Machine) bool {
	program := p.get(condition)
	return program != nil && program.Holds(&expression.Input{Name: machine.Name, Facts: machine.Facts})
}

// Unmet returns the place of the first condition that the machine does not meet, or -1.
func (p *Programs) Unmet(require []string, machine Machine) int {
	return slices.IndexFunc(require, func(condition string) bool { return !p.Holds(condition, machine) })
}

// rules judges machines by all that does not change while a request is served.
type rules struct {
	programs *Programs
	require  []string
	// prefer is in a fixed order, and weights belongs to it.
	prefer     []string
	weights    []int
	affinities []affinity
}

type affinity struct {
	structs.Affinity

	near bool
	// occupied are the domains that hold a task of the other job.
	occupied map[string]bool
}

func (a *affinity) met(machine Machine) bool { return a.occupied[machine.Domain(a.By)] == a.near }

// newRules finds other jobs' machines with find.
func newRules(request *Request, programs *Programs, find func(id string) (Machine, bool)) *rules {
	placement := &request.Placement
	r := &rules{programs: programs, require: placement.Require, prefer: slices.Sorted(maps.Keys(placement.Prefer))}
	for _, condition := range r.prefer {
		r.weights = append(r.weights, placement.Prefer[condition])
	}

	for i, stated := range slices.Concat(placement.Near, placement.Apart) {
		a := affinity{Affinity: stated, near: i < len(placement.Near), occupied: map[string]bool{}}
		for _, id := range request.Others[stated.Job] {
			// A task on a machine that is down is nothing to be near, but it may return.
			if machine, known := find(id); known && (!a.near || !machine.Room.Down || machine.Room.Cordoned) {
				a.occupied[machine.Domain(a.By)] = true
			}
		}
		r.affinities = append(r.affinities, a)
	}
	return r
}

// broken returns the place of the first required affinity that the machine does not meet, or -1.
func (r *rules) broken(machine Machine) int {
	for i := range r.affinities {
		if a := &r.affinities[i]; a.Required && !a.met(machine) {
			return i
		}
	}
	return -1
}

func (r *rules) allow(machine Machine) bool {
	return r.programs.Unmet(r.require, machine) < 0 && r.broken(machine) < 0
}

// score returns the sum of the weights of the preferences that the machine meets.
func (r *rules) score(machine Machine) int {
	score := 0
	for i, condition := range r.prefer {
		if r.programs.Holds(condition, machine) {
			score += r.weights[i]
		}
	}
	for i := range r.affinities {
		if a := &r.affinities[i]; !a.Required && a.met(machine) {
			score += a.Weight
		}
	}
	return score
}
