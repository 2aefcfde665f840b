package fit_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/structs"
)

func spec(cpu structs.CPU, memory structs.Bytes, statics ...int) *structs.TaskSpec {
	made := &structs.TaskSpec{Resources: structs.TaskResources{CPU: cpu, Memory: memory}}
	for _, static := range statics {
		made.Ports = append(made.Ports, structs.Port{Static: static})
	}
	return made
}

func TestCheck(t *testing.T) {
	empty := fit.Room{Capacity: structs.Resources{CPU: 1000, Memory: 100}}
	room := empty.With(spec(400, 40, 80, 0), []int{80, 20001}, nil)

	for name, test := range map[string]struct {
		spec  *structs.TaskSpec
		ports []int
		want  fit.Misfit
	}{
		"exactly the rest":     {spec(600, 60), nil, fit.Fits},
		"cpu":                  {spec(601, 1), nil, "cpu"},
		"memory":               {spec(1, 61), nil, "memory"},
		"static port":          {spec(1, 1, 80), nil, fit.PortTaken},
		"static on a dynamic":  {spec(1, 1, 20001), nil, fit.PortTaken},
		"dynamic port held":    {spec(1, 1, 0), []int{20001}, fit.PortTaken},
		"dynamic port twice":   {spec(1, 1, 0, 0), []int{20002, 20002}, fit.PortTaken},
		"dynamic out of range": {spec(1, 1, 0), []int{22}, fit.PortTaken},
		"not the static port":  {spec(1, 1, 443), []int{20002}, fit.PortTaken},
		"named user":           {&structs.TaskSpec{User: "www-data"}, nil, fit.NoUsers},
	} {
		if got := room.Check(test.spec, test.ports, nil); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}

	freed := room.Without(spec(400, 40, 80, 0), []int{80, 20001}, nil)
	if freed.Check(spec(1000, 100, 80), nil, nil) != fit.Fits || room.Check(spec(1, 1, 80), nil, nil) == fit.Fits {
		t.Error("Without must free everything, and leave its receiver alone")
	}
}

// If planning and committing disagreed on a port, the leader would loop.
func TestPickedPortsPassTheCheckWheneverAnyWould(t *testing.T) {
	nearTheEnd := rapid.IntRange(fit.LastDynamicPort-5, fit.LastDynamicPort)
	var crowd []int
	for port := fit.FirstDynamicPort; port < fit.LastDynamicPort-5; port++ {
		crowd = append(crowd, port)
	}
	crowded := fit.Room{}.With(spec(0, 0), crowd, nil)

	rapid.Check(t, func(t *rapid.T) {
		room := crowded.With(spec(0, 0), rapid.SliceOfDistinct(nearTheEnd, rapid.ID).Draw(t, "held"), nil)
		wanted := spec(0, 0, rapid.SliceOfN(rapid.OneOf(rapid.Just(0), nearTheEnd), 1, 3).Draw(t, "ports")...)

		picked := room.PickPorts(wanted, rapid.Uint64().Draw(t, "seed"))
		if planned, committed := room.Check(wanted, nil, nil), room.Check(wanted, picked, nil); planned != committed {
			t.Fatalf("planned %q, but %v is committed as %q", planned, picked, committed)
		}
	})
}
