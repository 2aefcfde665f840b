package allocator_test

import (
	"maps"
	"testing"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/server/allocator"
	"github.com/twine/twine/structs"
)

func begin(w *shardtest.World) *allocator.Allocator {
	return new(allocator.Indexes).Begin(allocator.Scene{Owner: w.Entitlement()})
}

func TestTasksSpreadAndThenPreferEmptyMachines(t *testing.T) {
	w := shardtest.New(t, "a", "b", "c", "dead")
	w.Judge(fsm.Verdict{Machine: "dead", Down: true})
	w.Submit(shardtest.Service("other", 1))
	w.Place("other", 0, "a")
	w.Submit(shardtest.Service("web", 5))

	job, got := w.Job("web"), map[string]int{}
	placings, _ := begin(w).Place(job, job.Newest(), []int{0, 1, 2, 3, 4})
	for _, placing := range placings {
		got[placing.Machine]++
	}
	if want := map[string]int{"a": 1, "b": 2, "c": 2}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestJobsPlannedTogetherFitTogether(t *testing.T) {
	w := shardtest.New(t, "a")
	for _, name := range []string{"one", "two"} {
		job := shardtest.Service(name, 3)
		job.Resources.CPU, job.Ports = structs.Core, []structs.Port{{Name: "http"}, {Name: "admin"}}
		w.Submit(job)
	}

	plan := begin(w)
	for name, want := range map[string]int{"one": 2, "two": 2} {
		job := w.Job(name)
		placings, _ := plan.Place(job, job.Newest(), []int{0, 1})
		if kept := w.Plan(name, shard.JobPlan{Place: placings}); kept != want {
			t.Errorf("the shard kept %d placings of %s", kept, name)
		}
	}
	if _, left := plan.Place(w.Job("one"), w.Job("one").Newest(), []int{2}); len(left) != 1 {
		t.Error("planned a fifth core on a machine with four")
	}
}

func TestExplain(t *testing.T) {
	w := shardtest.New(t, "a", "b", "c", "d")
	w.Judge(fsm.Verdict{Machine: "d", Down: true})

	holder := shardtest.Service("holder", 1)
	holder.Ports = []structs.Port{{Name: "http", Static: 80}}
	w.Submit(holder)
	w.Place("holder", 0, "a", 80)

	big := shardtest.Service("big", 2)
	big.Resources.Memory = 3 * structs.GiB
	w.Submit(big)
	w.Place("big", 0, "b")

	late := shardtest.Service("late", 1)
	late.Ports, late.Resources.Memory = holder.Ports, 2*structs.GiB
	w.Submit(late)
	explain := func() string {
		return allocator.Survey(nil, w.Entitlement(), w.Job("late"), w.Job("late").Newest()).Reason()
	}

	if got := explain(); got != "" {
		t.Errorf("it fits on c, but got %q", got)
	}

	w.Place("big", 1, "c")
	want := "1 machine is down; 2 machines have too little memory (the task needs 2GiB, and at most 1GiB is free); " +
		"1 machine has port 80 taken by another task"
	if got := explain(); got != want {
		t.Errorf("got %q", got)
	}
}
