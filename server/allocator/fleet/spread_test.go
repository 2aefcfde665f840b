package fleet_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/twine/twine/server/allocator/fleet"
	"github.com/twine/twine/structs"
)

var small = needing(structs.Core/10, 256*structs.MiB)

// tasksBy counts the tasks in each domain that has any.
func tasksBy(level structs.Level, machines []fleet.Machine, choices []fleet.Choice) map[string]int {
	tasks := map[string]int{}
	for _, choice := range choices {
		at := slices.IndexFunc(machines, func(m fleet.Machine) bool { return m.ID == choice.Machine })
		tasks[machines[at].Domain(level)]++
	}
	return tasks
}

func most(tasks map[string]int) int { return slices.Max(slices.Collect(maps.Values(tasks))) }

func TestNoneOfSixtyMSBsHoldsMoreThanTenOfSixHundredTasks(t *testing.T) {
	for name, datacenterOf := range map[string]func(msb int) string{
		"one datacenter":      func(int) string { return "r/dc" },
		"equal datacenters":   func(msb int) string { return fmt.Sprintf("r%d/dc%d", msb/30, msb/10) },
		"unequal datacenters": func(msb int) string { return fmt.Sprintf("r%d/dc%d", min(msb/7, 1), min(msb/7, 3)) },
	} {
		for _, batch := range []int{600, 7, 1} {
			var machines []fleet.Machine
			for i := range 60 * 20 {
				place := fmt.Sprintf("%s/msb%d/row%d/rack%d", datacenterOf(i/20), i/20, i/10%2, i/2%5)
				machines = append(machines, machine(fmt.Sprint("m", i), place, 32, 64))
			}

			index, job := indexOf(machines...), request(small, 0)
			var choices []fleet.Choice
			for len(choices) < 600 {
				job.Tasks = make([]fleet.Task, min(batch, 600-len(choices)))
				for _, choice := range index.Place(job) {
					choices, job.Placed = append(choices, choice), append(job.Placed, choice.Machine)
				}
			}

			if msb, rack := most(tasksBy("msb", machines, choices)), most(tasksBy("rack", machines, choices)); msb != 10 || rack != 1 {
				t.Errorf("%s, %d at a time: an MSB holds %d and a rack %d", name, batch, msb, rack)
			}
		}
	}
}

func TestAFewTasksGoToTheWidestDomainsFirst(t *testing.T) {
	machines := regular(2400)
	for tasks, level := range map[int]structs.Level{2: "region", 6: "datacenter", 60: "msb", 120: "rack", 2400: "machine"} {
		if got := tasksBy(level, machines, indexOf(machines...).Place(request(small, tasks))); len(got) != tasks {
			t.Errorf("%d tasks are in %d of %s", tasks, len(got), level)
		}
	}
}

func TestSpreadByALevelOrALabel(t *testing.T) {
	var machines []fleet.Machine
	for i, place := range []string{"a/1/1/1/1", "a/1/1/1/1", "a/1/1/1/1", "a/1/1/1/1", "a/1/1/1/2", "a/1/1/2/1", "b"} {
		machines = append(machines, machine(fmt.Sprint("m", i), place, 8, 8))
		machines[i].Facts.Labels = map[string]string{"feed": fmt.Sprint(min(i, 2))}
	}

	for _, policy := range []string{"default", "pack"} {
		for level, want := range map[structs.Level]int{"region": 42, "rack": 21, "machine": 12, "feed": 28, "labels.feed": 28} {
			job := request(needing(10, structs.MiB), 84)
			job.Policy, _ = fleet.ParsePolicy(policy)
			job.Placement.Spread = []structs.Spread{{By: level}}
			if got := tasksBy(level, machines, indexOf(machines...).Place(job)); most(got) != want {
				t.Errorf("%s, by %s: %v", policy, level, got)
			}
		}
	}
}

func TestFullMachinesDoNotCountTowardsTheirRacksPart(t *testing.T) {
	var machines []fleet.Machine
	for i := range 20 {
		machines = append(machines, machine(fmt.Sprint("m", i), fmt.Sprint("rack=r", i/10), 8, 8))
	}
	index := indexOf(machines...)
	for _, full := range machines[1:10] {
		index.PlaceOn(full.ID, needing(8*structs.Core, structs.GiB), 0)
	}

	if got := tasksBy("machine", machines, index.Place(request(small, 11))); len(got) != 11 {
		t.Errorf("got %v", got)
	}
}

func TestPreferencesRankMachines(t *testing.T) {
	machines := []fleet.Machine{
		machine("plain", "rack=1", 1, 8), machine("liked", "rack=2", 1, 8), machine("disliked", "rack=3", 1, 8),
		machine("by-db", "rack=4", 1, 8), machine("db", "rack=4", 0, 8), machine("noisy", "rack=5", 1, 8),
	}
	job := request(needing(structs.Core, structs.GiB), 6)
	job.Others = map[string][]string{"db": {"db"}, "crawler": {"noisy"}}
	job.Placement = structs.Placement{
		Prefer: map[string]int{"name == 'liked'": 50, "name == 'disliked'": -5},
		Near:   []structs.Affinity{{Job: "db", By: "rack", Weight: 30}},
		Apart:  []structs.Affinity{{Job: "crawler", By: "machine", Weight: 10}},
	}

	var got []string
	for _, choice := range indexOf(machines...).Place(job) {
		got = append(got, choice.Machine)
	}
	if want := []string{"liked", "by-db", "plain", "disliked", "noisy"}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestATaskAvoidsWhereItFailedIfItCan(t *testing.T) {
	index := indexOf(machine("a", "", 8, 8), machine("b", "", 1, 8))
	job := request(needing(structs.Core, structs.GiB), 0)
	job.Tasks, job.Placement.Prefer = []fleet.Task{{Avoid: "a"}, {}, {Avoid: "a"}}, map[string]int{"name == 'a'": 100}

	if got := index.Place(job); len(got) != 3 || got[0].Machine != "b" || got[1].Machine != "a" || got[2].Machine != "a" {
		t.Errorf("got %v", got)
	}
}
