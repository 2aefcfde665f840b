package fleet_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

func pick[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "choice") }

func anyID(t *rapid.T) string { return fmt.Sprint("m", rapid.IntRange(0, 24).Draw(t, "id")) }

func anyMachine(t *rapid.T) fleet.Machine {
	m := machine(anyID(t), pick(t, "a/1/1/1/1", "a/1/1/1/2", "a/1/2", "a/2", "b"), pick[structs.CPU](t, 2, 8), pick[structs.Bytes](t, 2, 8))
	m.Facts.Labels = pick(t, nil, map[string]string{"disk": "ssd"}, map[string]string{"disk": "hdd"})
	for number := range pick(t, 0, 0, 1, 3) {
		m.Facts.GPUs = append(m.Facts.GPUs, structs.GPUDevice{Number: 2 * number, Model: pick(t, "T4", "A10")})
		m.Facts.Capacity.GPU += structs.WholeGPU
	}

	m.Room = &fit.Room{Down: pick(t, false, false, false, true)}
	m.Room.Offer(m.Facts)
	return m
}

func anyRequest(t *rapid.T) *fleet.Request {
	spec := needing(pick[structs.CPU](t, 100, 1000, 3000), pick(t, 100*structs.MiB, structs.GiB))
	spec.Ports = pick(t, nil, []structs.Port{{}}, []structs.Port{{Static: 80}})
	if spec.Resources.GPU = pick[structs.GPU](t, 0, 0, 0, 300, 1000, 2000); spec.Resources.GPU > 0 {
		spec.Resources.GPUModels = pick(t, nil, []string{"T4"})
	}

	r := &fleet.Request{Spec: spec, Others: map[string][]string{"db": {anyID(t), anyID(t)}}}
	r.Policy, _ = fleet.ParsePolicy(pick(t, "default", "pack", "spread", "free_cpu"))
	r.Placement = structs.Placement{
		Require: pick(t, nil, []string{"labels.disk != 'hdd'"}),
		Prefer:  pick(t, nil, map[string]int{"region == 'b'": 5, "cpu > 4": -3}),
		Near:    pick(t, nil, nil, []structs.Affinity{{Job: "db", By: "region", Required: true}}),
		Apart:   pick(t, nil, nil, []structs.Affinity{{Job: "db", By: "rack", Required: true}}),
	}
	for _, level := range pick(t, nil, []structs.Level{"rack"}, []structs.Level{"machine", "disk"}, []structs.Level{"dc", "msb"}) {
		r.Placement.Spread = append(r.Placement.Spread, structs.Spread{By: level, MaxPer: pick(t, 0, 1, 3)})
	}

	for range rapid.IntRange(1, 12).Draw(t, "tasks") {
		task := fleet.Task{Avoid: pick(t, "", anyID(t)), Leaves: pick(t, "", "", anyID(t))}
		if r.Tasks = append(r.Tasks, task); task.Leaves != "" {
			r.Placed = append(r.Placed, task.Leaves)
		}
	}
	return r
}

// Survey judges each machine by itself, with no index, so it says what Place may and must do.
func TestPlaceKeepsHardRulesAndSkipsNothingThatFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		index, twin, machines := fleet.New(), fleet.New(), map[string]fleet.Machine{}
		for range rapid.IntRange(10, 80).Draw(t, "steps") {
			switch pick(t, "set", "set", "set", "place", "place", "remove") {
			case "set":
				m := anyMachine(t)
				index.Set(m)
				twin.Set(m)
				machines[m.ID] = m
			case "remove":
				id := anyID(t)
				index.Remove(id)
				twin.Remove(id)
				delete(machines, id)
			default:
				r := anyRequest(t)
				index.Try(r, make([]fleet.Holding, len(r.Tasks)))
				twin.Try(r, make([]fleet.Holding, len(r.Tasks)))

				choices := index.Place(r)
				if again := twin.Place(r); !reflect.DeepEqual(choices, again) {
					t.Fatalf("equal calls gave %v and %v", choices, again)
				}
				checkChoices(t, machines, r, choices)
			}
		}
	})
}

func checkChoices(t *rapid.T, machines map[string]fleet.Machine, r *fleet.Request, choices []fleet.Choice) {
	for i, task := range r.Tasks {
		alone := *r
		if at := slices.Index(r.Placed, task.Leaves); at >= 0 {
			alone.Placed = slices.Delete(slices.Clone(r.Placed), at, at+1)
		}
		fitting := func() int { return fleet.Survey(slices.Collect(maps.Values(machines)), &alone).Fit }

		before := fitting()
		if len(choices) == 0 || choices[0].Task != i {
			if before > 0 {
				t.Fatalf("task %d was skipped, and fits on %d machines", i, before)
			}
			continue
		}

		choice, room := choices[0], machines[choices[0].Machine].Room
		if misfit := room.Check(r.Spec, choice.Ports, choice.GPUs); misfit != fit.Fits || len(choice.GPUs) != r.Spec.Resources.GPU.Devices() {
			t.Fatalf("%+v does not fit: %s", choice, misfit)
		}
		if choice.Machine == task.Avoid && before > 1 {
			t.Fatalf("%+v is where it failed, and %d machines would do", choice, before)
		}

		taken := room.With(r.Spec, choice.Ports, choice.GPUs)
		if room.Tasks = fit.MaxTasks; fitting() != before-1 {
			t.Fatalf("%+v breaks a hard rule", choice)
		}
		*room, choices, r.Placed = taken, choices[1:], append(r.Placed, choice.Machine)
	}
}
