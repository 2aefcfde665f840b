package view_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

func TestEachTaskSaysWhyItWaitsOrDied(t *testing.T) {
	w := shardtest.New(t, "a", "b")
	job := shardtest.Service("web", 5)
	job.Resources.Memory = structs.GiB + 300*structs.MiB
	w.Submit(job)
	for index, machine := range []string{"a", "a", "a", "b"} {
		w.Place("web", index, machine)
	}

	w.Healthy("web", 0)
	w.Report("web", 1, shard.Run{State: structs.TaskRunning, Note: "HTTP 500"}, false)
	w.Report("web", 2, w.Exit(3), false)
	w.Judge(fsm.Verdict{Machine: "b", Down: true})
	target := shard.Target{Index: 0, Placement: w.Job("web").Task(0).Placement.ID}
	w.Plan("web", shard.JobPlan{Queue: []shard.Queuing{{Target: target, Cause: structs.CauseRestart}}})

	var got []string
	var status structs.JobStatus
	for page := (paging.Page{Limit: 2}); len(got) == 0 || page.After != ""; {
		var err error
		if status, page.After, err = view.JobStatus(nil, w.Entitlement(), w.Job("web"), page); err != nil {
			t.Fatal(err)
		}
		for _, task := range status.Tasks {
			got = append(got, fmt.Sprintf("%s %t: %.31s", task.State, task.ExitCode != nil, task.Reason))
		}
	}

	want := []string{
		"running false: ", "running false: HTTP 500", "failed true: exited",
		"unknown false: machine b is down", "pending false: 1 machine is down; 1 machine ha",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if status.Pending != 1 || !strings.Contains(status.BlockedBy, "4 of 5 tasks are unavailable") {
		t.Errorf("%d pending, blocked by %q", status.Pending, status.BlockedBy)
	}
}

func TestAnUnkillableTaskStaysChargedAndFlagsItsMachine(t *testing.T) {
	w := shardtest.New(t, "a")
	w.Submit(shardtest.Service("web", 1))
	w.Place("web", 0, "a")
	w.Report("web", 0, shard.Run{State: structs.TaskStopping, Unkillable: true}, false)

	held := w.Entitlement().Machine("a")
	standing := replica.Standing{Record: &broker.Machine{Facts: held.Facts}, Entitlement: w.Entitlement(), Held: held}
	if got := view.MachineSummary(standing); got.Reserved.Memory == 0 || len(got.Warnings) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestThePreviousRunMayBeOnAnotherMachine(t *testing.T) {
	w := shardtest.New(t, "a", "b")
	w.Submit(shardtest.Service("web", 1))
	previous := func() string {
		stay, ok := view.RunOf(w.Job("web").Task(0), true)
		return fmt.Sprint(stay.Machine, stay.Run.Attempt, ok)
	}

	w.Place("web", 0, "a")
	w.Healthy("web", 0)
	first := previous()
	w.Report("web", 0, shard.Run{Attempt: 2}, true)
	second := previous()
	w.Place("web", 0, "b")
	w.Healthy("web", 0)

	if got := []string{first, second, previous()}; !slices.Equal(got, []string{"0 false", "a1 true", "a2 true"}) {
		t.Errorf("got %q", got)
	}
}

func TestEventsResumeFromACursorAndOwnUpToAGap(t *testing.T) {
	w, id := shardtest.New(t), uint64(1)
	read := func(query structs.EventQuery) []structs.Event {
		t.Helper()
		reader, err := view.NewEventReader(query)
		if err != nil {
			t.Fatal(err)
		}
		return reader.Read([]view.History{{Events: &fsm.Events{}}, {Entitlement: "default", ID: id, Events: &w.Entitlement().Events}})
	}
	for _, name := range []string{"a", "b", "c"} {
		w.Submit(shardtest.Service(name, 0))
	}

	tail := read(structs.EventQuery{Type: "job", Tail: new(2)})
	if len(tail) != 2 || tail[0].Job != "b" || len(read(structs.EventQuery{Job: "a"})) != 1 {
		t.Fatalf("the tail is %+v", tail)
	}
	if rest := read(structs.EventQuery{After: tail[0].Cursor}); len(rest) != 1 || rest[0].Job != "c" {
		t.Errorf("after b came %+v", rest)
	}

	id++
	if all := read(structs.EventQuery{After: tail[1].Cursor}); len(all) != 3 {
		t.Errorf("of a new entitlement with the old name, a reader got %+v", all)
	}
	id--

	for count := range fsm.MaxEvents {
		w.Do(&shard.ScaleJob{Job: shardtest.ID("a"), Count: count + 1}, nil)
	}
	if rest := read(structs.EventQuery{After: tail[0].Cursor, Job: "c"}); len(rest) != 1 || rest[0].Type != "event.missed" {
		t.Errorf("the dropped event gave %+v", rest)
	}
	if _, err := view.NewEventReader(structs.EventQuery{After: "nonsense"}); structs.CodeOf(err) != structs.CodeInvalid {
		t.Errorf("a bad cursor gave %v", err)
	}
}
