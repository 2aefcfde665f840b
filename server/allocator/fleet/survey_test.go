package fleet_test

import (
	"reflect"
	"testing"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

func withRooms(machines ...fleet.Machine) []fleet.Machine {
	for i := range machines {
		machines[i].Room = &fit.Room{}
		machines[i].Room.Offer(machines[i].Facts)
	}
	return machines
}

func TestSurveyAdvisesOnlyWhatAloneWouldHelp(t *testing.T) {
	machines := withRooms(
		machine("old", "rack=1", 1, 8), machine("narrow", "rack=1", 2, 8), machine("tiny", "rack=1", 3, 1),
		machine("crowded", "rack=2", 8, 8), machine("dead", "rack=3", 8, 8))
	machines[4].Room.Down = true

	job := request(needing(4*structs.Core, 2*structs.GiB), 1)
	job.Placed = []string{"crowded"}
	job.Placement = structs.Placement{Require: []string{"name != 'old'"}, Spread: []structs.Spread{{By: "rack", MaxPer: 1}}}

	want := []structs.Obstacle{
		{Test: "down", Machines: 1, Reason: "1 machine is down", Remedy: "bring back a machine that is down"},
		{Test: "require[0]", Machines: 1, Reason: `1 machine does not meet the requirement "name != 'old'"`},
		{Test: "cpu", Machines: 2, Reason: "2 machines have too little cpu (the task needs 4, and at most 3 is free)", Remedy: "lower cpu to 2"},
		{Test: "spread[0]", Machines: 1, Reason: "1 machine is at the job's limit of 1 per rack", Remedy: "raise max_per of the spread by rack"},
	}
	if got := fleet.Survey(machines, job); !reflect.DeepEqual(got, structs.Survey{Machines: 5, Obstacles: want}) {
		t.Errorf("got %+v", got)
	}
}

func TestWhy(t *testing.T) {
	machines := withRooms(machine("a", "rack=1", 4, 8), machine("b", "rack=1", 8, 8),
		machine("c", "rack=2", 4, 8), machine("d", "rack=3", 1, 8))
	job := request(small, 1)
	job.Placed = []string{"a", "b"}
	job.Placement = structs.Placement{Require: []string{"cpu > 1"}, Prefer: map[string]int{"cpu > 4": 20, "rack == '3'": 90}}

	why := fleet.Why(machines, job, machines[0])
	rack := structs.DomainShare{By: "rack", Domain: "default/default/default/default/1", Tasks: 2, Used: 1, Eligible: 2}
	if why.Score != 0 || why.BestScore != 20 || why.Spread[4] != rack || !why.Rules[0].Met || why.Rules[1].Met {
		t.Errorf("got %+v", why)
	}
}
