package fleet

import (
	"slices"

	"github.com/twine/twine/structs"
)

// Why says how a machine that holds one of the request's Placed stands among all the machines.
func Why(machines []Machine, request *Request, machine Machine) structs.TaskExplanation {
	s := newSurveyor(machines, request)
	why := structs.TaskExplanation{
		Machine: machine.Name, Rules: s.results(machine), Score: s.score(machine),
		Capacity: machine.Room.Capacity, Reserved: machine.Room.Used,
	}

	eligible := slices.DeleteFunc(slices.Clone(machines), func(m Machine) bool { return m.Room.Down || !s.allow(m) })
	why.BestScore = why.Score
	for _, other := range eligible {
		why.BestScore = max(why.BestScore, s.score(other))
	}

	var levels []structs.Level
	for _, spread := range request.Placement.Spread {
		if spread.By.Depth() < 0 {
			levels = append(levels, spread.By)
		}
	}
	for _, level := range append(levels, structs.Levels...) {
		why.Spread = append(why.Spread, s.share(level, machine, eligible))
	}
	return why
}

func (r *rules) results(machine Machine) []structs.RuleResult {
	results := []structs.RuleResult{}
	for _, condition := range r.require {
		results = append(results, structs.RuleResult{Rule: "require " + condition, Met: r.programs.Holds(condition, machine)})
	}
	for i, condition := range r.prefer {
		met := r.programs.Holds(condition, machine)
		results = append(results, structs.RuleResult{Rule: "prefer " + condition, Met: met, Weight: r.weights[i]})
	}
	for i := range r.affinities {
		a := &r.affinities[i]
		results = append(results, structs.RuleResult{Rule: a.String(), Met: a.met(machine), Weight: a.Weight})
	}
	return results
}

func (s *surveyor) share(level structs.Level, machine Machine, eligible []Machine) structs.DomainShare {
	domains, tasks, own := map[string]bool{}, s.tasksBy(level), machine.Domain(level)
	for _, other := range eligible {
		domains[other.Domain(level)] = true
	}

	share := structs.DomainShare{By: level, Domain: own, Tasks: tasks[own], Used: len(tasks), Eligible: len(domains)}
	if level == structs.LevelMachine {
		share.Domain = machine.Name
	}
	return share
}
