package rebalance

import (
	"cmp"
	"slices"

	"github.com/twine/twine/structs"
)

// restoreSpread lowers what each job would lose with its fullest domain. A move makes one level more even and none less so,
// which lowers the sum of the squares of the domains' counts. A job that lacks tasks is left to the allocator, which spreads those.
func (p *planner) restoreSpread() {
	for _, j := range p.jobs {
		if !j.whole || len(j.tasks) < 2 {
			continue
		}

		before := len(p.journal)
		for _, s := range j.spreads {
			for lowered := s.restored; lowered && !p.spent(); {
				lowered = p.attempt(func() bool { return p.lowerFullest(j, j.census(s.level)) })
			}
		}
		if len(p.journal) > before {
			p.gain.JobsSpread++
		}
	}
}

// lowerFullest moves one task out of each of the job's fullest domains.
func (p *planner) lowerFullest(j *job, count *census) bool {
	most := count.fullest()
	if most < 2 {
		return false
	}
	thin := p.thinDomains(count, most)
	if len(thin) == 0 {
		return false
	}

	// The tasks of a job on one machine fare alike.
	tried := map[*machine]bool{}
	p.steps -= stepsToCheck * len(j.tasks) / 4
	for _, t := range j.tasks {
		if !t.movable || count.at(t.on) < most || tried[t.on] || p.spent() {
			continue
		}

		tried[t.on] = true
		if to := p.findThin(t, count, thin); to != nil {
			p.move(t, to, structs.GoalSpread)
		}
	}
	return count.fullest() < most
}

// worthSpreading reports whether a move between domains with so many of a job's tasks gains more than its restart costs.
func worthSpreading(from, to int32) bool { return worthOfSpread*(from-to-1) > from }

// thinDomains returns those that are worth a move from the fullest, the thinnest first.
func (p *planner) thinDomains(count *census, most int32) (thin []int32) {
	p.steps -= stepsToCheck * len(count.level.members) / 4
	for domain := range int32(len(count.level.members)) {
		if worthSpreading(most, count.all[domain]) {
			thin = append(thin, domain)
		}
	}
	slices.SortStableFunc(thin, func(a, b int32) int { return cmp.Compare(count.all[a], count.all[b]) })
	return thin
}

// findThin returns a machine in the thinnest domain that has one for the task, or nil. One that is in use goes before any that is idle.
func (p *planner) findThin(t *task, count *census, thin []int32) *machine {
	s, most := p.newSearch(t, forSpread), count.at(t.on)
	for _, inUse := range [2]bool{true, false} {
		var found int32
		for _, domain := range thin {
			p.steps -= stepsToCheck / 4
			tasks := count.all[domain]
			if s.seen == look || (s.best != nil && tasks > found) {
				break
			}
			if worthSpreading(most, tasks) {
				s.among(count.level.members[domain], inUse)
				found = tasks
			}
		}
		if s.best != nil {
			break
		}
	}
	return s.best
}
