package allocator_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/structs"
)

var sensitive = &structs.Interference{LatencySensitive: true}

func heavyOn(resources ...structs.SharedResource) *structs.Interference {
	return &structs.Interference{HeavyOn: resources}
}

func saying(name string, count int, interference *structs.Interference) structs.Job {
	job := shardtest.Service(name, count)
	job.Interference = interference
	return job
}

func machinesFor(plan *allocator.Allocator, w *shardtest.World, name string, indexes ...int) (machines []string) {
	placings, _ := plan.Place(w.Job(name), w.Job(name).Newest(), indexes)
	for _, placing := range placings {
		machines = append(machines, placing.Machine)
	}
	return machines
}

func TestATaskTakesAFullerMachineOnlyToAvoidABadNeighbour(t *testing.T) {
	for name, test := range map[string]struct {
		there, comes *structs.Interference
		want         string
	}{
		"sensitive to heavy":        {heavyOn(structs.SharedCPU), sensitive, "full"},
		"heavy to sensitive":        {sensitive, heavyOn(structs.SharedMemoryBandwidth), "full"},
		"heavy on the same":         {heavyOn(structs.SharedDisk), heavyOn(structs.SharedDisk), "full"},
		"heavy on different things": {heavyOn(structs.SharedDisk), heavyOn(structs.SharedNetwork), "light"},
		"heavy on what is reserved": {heavyOn(structs.SharedCPU), heavyOn(structs.SharedCPU), "light"},
		"both sensitive":            {sensitive, sensitive, "light"},
		"nothing said":              {heavyOn(structs.SharedDisk), nil, "light"},
	} {
		w, ballast := shardtest.New(t, "full", "light"), shardtest.Service("ballast", 1)
		ballast.Resources.CPU = structs.Core
		w.Submit(ballast)
		w.Place("ballast", 0, "full")
		w.Submit(saying("there", 1, test.there))
		w.Place("there", 0, "light")

		w.Submit(saying("comes", 1, test.comes))
		if got := machinesFor(begin(w), w, "comes", 0); len(got) != 1 || got[0] != test.want {
			t.Errorf("%s: it goes to %v, want %s", name, got, test.want)
		}
	}
}

func TestABadNeighbourCostsNeitherRoomNorSpreadAndIsNamed(t *testing.T) {
	w := shardtest.New(t, "a", "b")
	w.Submit(saying("hog", 2, heavyOn(structs.SharedCPU, structs.SharedDisk)))
	w.Place("hog", 0, "a")
	w.Place("hog", 1, "a")
	w.Submit(saying("web", 2, sensitive))

	if got := machinesFor(begin(w), w, "web", 0, 1); fmt.Sprint(got) != "[b a]" {
		t.Errorf("got %v", got)
	}

	w.Place("web", 0, "a")
	want := []structs.Neighbour{{JobID: shardtest.ID("hog"), Tasks: 2, Over: []structs.SharedResource{"cpu", "disk"}}}
	if got := allocator.Why(w.Entitlement(), w.Job("web"), 0).Neighbours; !reflect.DeepEqual(got, want) {
		t.Errorf("got the neighbours %+v", got)
	}
}

func TestExclusiveCoresLeaveOnlyTheOtherResourcesToClashOver(t *testing.T) {
	w, web := shardtest.New(t), saying("web", 1, sensitive)
	web.Resources.CPU, web.Resources.Exclusive = structs.Core, true
	w.Submit(web)
	w.Submit(saying("spin", 1, heavyOn(structs.SharedCPU)))
	w.Submit(saying("scan", 1, heavyOn(structs.SharedMemoryBandwidth)))

	own := allocator.StanceOf(w.Job("web"))
	if spin, scan := own.Clash(allocator.StanceOf(w.Job("spin"))), own.Clash(allocator.StanceOf(w.Job("scan"))); spin != 0 || scan == 0 {
		t.Errorf("it clashes by %d over cpu, and by %d over memory bandwidth", spin, scan)
	}
}

func TestNeighboursCountOnceTheyArePlannedAndNotIfThatIsUndone(t *testing.T) {
	for kept, want := range map[bool]string{true: "[full]", false: "[light]"} {
		w, ballast := shardtest.New(t, "full", "light"), shardtest.Service("ballast", 1)
		ballast.Resources.CPU = structs.Core
		w.Submit(ballast)
		w.Place("ballast", 0, "full")
		w.Submit(saying("hog", 1, heavyOn(structs.SharedDisk)))
		w.Submit(saying("web", 1, sensitive))

		plan := begin(w)
		plan.Attempt(w.Job("hog"), func() bool { return len(machinesFor(plan, w, "hog", 0)) == 1 && kept })
		if got := fmt.Sprint(machinesFor(plan, w, "web", 0)); got != want {
			t.Errorf("with the first plan kept %t, got %s", kept, got)
		}
	}
}

func TestAMachineThatGivesNoExclusiveCoresSaysWhy(t *testing.T) {
	w, job := shardtest.New(t, "a"), shardtest.Service("web", 1)
	job.Resources.CPU, job.Resources.Exclusive = structs.Core, true
	w.Submit(job)

	got := allocator.Survey(nil, w.Entitlement(), w.Job("web"), w.Job("web").Newest()).Obstacles
	want := "1 machine cannot give exclusive cores (that needs root, the cpuset cgroup controller and two physical cores)"
	if len(got) != 1 || got[0].Reason != want || got[0].Remedy != "drop exclusive" || w.Place("web", 0, "a") {
		t.Errorf("got %+v, or the shard took the task", got)
	}
}
