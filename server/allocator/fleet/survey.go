package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

// stage orders the tests: first what a machine is, then what it has free.
type stage int

const (
	stageDown stage = iota
	stageBar
	stageRequire
	stageAffinity
	stageRoom
	stageSpread
)

// Bar is a reason, from outside this package, why a task may not use a machine. Its
// Reason begins with the verb for one machine and for several, as in "is|are on loan".
type Bar struct {
	Test, Reason, Remedy string
}

// test is one way to fail. At is the rule's place in its list.
type test struct {
	stage  stage
	at     int
	misfit fit.Misfit
	bar    Bar
}

// fallen is the machines that fail a test first.
type fallen struct {
	machines int
	// mostFree is the most that one has of the resource that is short.
	mostFree int64
	// curable counts those that fail nothing else, and mostCurable is their mostFree.
	curable     int
	mostCurable int64
}

// surveyor judges machines as a search does, one at a time and with no Index.
type surveyor struct {
	*rules

	request *Request
	byID    map[string]Machine
	// held counts the job's tasks in each domain, for each of its spread blocks.
	held []map[string]int
}

func newSurveyor(machines []Machine, request *Request) *surveyor {
	s := &surveyor{request: request, byID: map[string]Machine{}}
	if len(request.Placed)+len(request.Others) > 0 {
		for _, machine := range machines {
			s.byID[machine.ID] = machine
		}
	}

	s.rules = newRules(request, &Programs{}, func(id string) (Machine, bool) {
		machine, known := s.byID[id]
		return machine, known
	})
	for _, spread := range request.Placement.Spread {
		s.held = append(s.held, s.tasksBy(spread.By))
	}
	return s
}

func (s *surveyor) tasksBy(level structs.Level) map[string]int {
	tasks := map[string]int{}
	for _, id := range s.request.Placed {
		if machine, known := s.byID[id]; known {
			tasks[machine.Domain(level)]++
		}
	}
	return tasks
}

// Survey says how machines, which must each have a Room, fare against one more task of the request.
func Survey(machines []Machine, request *Request) structs.Survey {
	s, fell := newSurveyor(machines, request), map[test]*fallen{}
	survey := structs.Survey{Machines: len(machines), Obstacles: []structs.Obstacle{}}

	var failed []test
	for _, machine := range machines {
		if failed = s.appendFailed(failed[:0], machine); len(failed) == 0 {
			survey.Fit++
			continue
		}

		first := failed[0]
		if fell[first] == nil {
			fell[first] = &fallen{}
		}
		fell[first].add(first, machine.Room, request.Spec, len(failed) == 1)
	}

	inOrder := func(a, b test) int {
		return cmp.Or(cmp.Compare(a.stage, b.stage), cmp.Compare(a.at, b.at), cmp.Compare(a.misfit, b.misfit),
			cmp.Compare(b.bar.Test, a.bar.Test), cmp.Compare(a.bar.Reason, b.bar.Reason))
	}
	for _, t := range slices.SortedFunc(maps.Keys(fell), inOrder) {
		obstacle := s.describe(t, fell[t], machines)
		obstacle.Machines, obstacle.Reason = fell[t].machines, subject(fell[t].machines, obstacle.Reason)
		if fell[t].curable == 0 {
			obstacle.Remedy = ""
		}
		survey.Obstacles = append(survey.Obstacles, obstacle)
	}
	return survey
}

func (s *surveyor) appendFailed(failed []test, machine Machine) []test {
	room := *machine.Room
	if room.Down {
		failed, room.Down = append(failed, test{stage: stageDown}), false
	}
	if machine.Bar != nil {
		failed = append(failed, test{stage: stageBar, bar: *machine.Bar})
	}

	for i, condition := range s.require {
		if !s.programs.Holds(condition, machine) {
			failed = append(failed, test{stage: stageRequire, at: i})
		}
	}
	for i := range s.affinities {
		if a := &s.affinities[i]; a.Required && !a.met(machine) {
			failed = append(failed, test{stage: stageAffinity, at: i})
		}
	}
	if misfit := room.Check(s.request.Spec, nil, nil); misfit != fit.Fits {
		failed = append(failed, test{stage: stageRoom, misfit: misfit})
	}
	for i, spread := range s.request.Placement.Spread {
		if spread.MaxPer > 0 && s.held[i][machine.Domain(spread.By)] >= spread.MaxPer {
			failed = append(failed, test{stage: stageSpread, at: i})
		}
	}
	return failed
}

func (f *fallen) add(t test, room *fit.Room, spec *structs.TaskSpec, alone bool) {
	var free int64
	if t.stage == stageRoom {
		// The fit check names only the first thing that is short, so it is asked again without that.
		var eased structs.TaskSpec
		free, eased = ease(*spec, t.misfit, room)
		alone = alone && room.Check(&eased, nil, nil) == fit.Fits
	}

	f.machines++
	f.mostFree = max(f.mostFree, free)
	if alone {
		f.curable++
		f.mostCurable = max(f.mostCurable, free)
	}
}

func (s *surveyor) describe(t test, f *fallen, all []Machine) structs.Obstacle {
	switch t.stage {
	case stageDown:
		return structs.Obstacle{Test: "down", Reason: "is|are down", Remedy: "bring back a machine that is down"}

	case stageBar:
		return structs.Obstacle{Test: t.bar.Test, Reason: t.bar.Reason, Remedy: t.bar.Remedy}

	case stageRequire:
		return structs.Obstacle{
			Test:   fmt.Sprintf("require[%d]", t.at),
			Reason: fmt.Sprintf("does|do not meet the requirement %.120q", s.require[t.at]),
			Remedy: fmt.Sprintf("drop the requirement %.120q", s.require[t.at]),
		}

	case stageAffinity:
		return s.describeAffinity(t.at)

	case stageSpread:
		return describeSpread(t.at, s.request.Placement.Spread[t.at])
	}

	reason, remedy := describeMisfit(t.misfit, s.request.Spec, f, all)
	return structs.Obstacle{Test: string(t.misfit), Reason: reason, Remedy: remedy}
}
