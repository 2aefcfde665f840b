package fit_test

import (
	"testing"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

func TestAShareComesOffWhatAMachineOffers(t *testing.T) {
	facts := &structs.Facts{Capacity: structs.Resources{CPU: 4 * structs.Core, Memory: structs.GiB}}
	share := &fit.Share{Resources: structs.Resources{CPU: structs.Core}, Ports: []int{9100, fit.FirstDynamicPort}}
	check := func(share *fit.Share, cpu structs.CPU, ports ...structs.Port) fit.Misfit {
		var room fit.Room
		room.Offer(facts)
		room.Withhold(share)
		return room.Check(&structs.TaskSpec{Resources: structs.TaskResources{CPU: cpu}, Ports: ports}, nil, nil)
	}

	for name, outcome := range map[string][2]fit.Misfit{
		"no share":       {check(nil, 4*structs.Core), fit.Fits},
		"the rest":       {check(share, 3*structs.Core, structs.Port{Static: 80}), fit.Fits},
		"more":           {check(share, 3*structs.Core+1), "cpu"},
		"its port":       {check(share, 1, structs.Port{Static: 9100}), fit.PortTaken},
		"not yet known":  {check(&fit.Share{Unsettled: true}, 1), "cpu"},
		"a dynamic port": {check(share, 1, structs.Port{}), fit.Fits},
	} {
		if outcome[0] != outcome[1] {
			t.Errorf("%s: got %q, want %q", name, outcome[0], outcome[1])
		}
	}

	var room fit.Room
	room.Withhold(share)
	spec := &structs.TaskSpec{Ports: []structs.Port{{}}}
	if ports := room.PickPorts(spec, 0); ports[0] != fit.FirstDynamicPort+1 || room.Contested() != 0 {
		t.Errorf("the dynamic port is %v, and %d is contested", ports, room.Contested())
	}
	if taken := room.With(spec, []int{9100}, nil); taken.Contested() != 9100 {
		t.Errorf("%d is contested", taken.Contested())
	}
}

func TestFleetTasksHaveDynamicPortsOfTheirOwn(t *testing.T) {
	fleet, owner := fit.Room{ForFleet: true}, fit.Room{}
	spec := &structs.TaskSpec{Ports: []structs.Port{{}}}

	for seed := range uint64(20_000) {
		for picker, other := range map[*fit.Room]*fit.Room{&fleet: &owner, &owner: &fleet} {
			ports := picker.PickPorts(spec, seed)
			if picker.Check(spec, ports, nil) != fit.Fits || other.Check(spec, ports, nil) != fit.PortTaken {
				t.Fatalf("port %v is not for its picker alone", ports)
			}
		}
	}
}
