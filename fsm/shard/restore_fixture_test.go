package shard_test

import (
	"reflect"
	"testing"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

// A restore touches every task, so it has fixtures of its own.
func TestStoredRestoresStillOpen(t *testing.T) {
	w := running(t, 2)
	first := structs.TaskID{Entitlement: "default", Job: "web"}
	old := w.Job("web").Task(0).Placement.ID
	report := shard.Report{Machine: "b", Task: first, Placement: old + 100, Run: shard.Run{Sequence: 1, State: structs.TaskRunning}}

	w.Do(&shard.BeginRestore{}, nil)
	w.Do(&shard.Disown{Tasks: []shard.Disowned{{Task: first, Placement: old, Successor: report.Placement}}}, nil)
	w.Do(&shard.Readopt{
		Machine: "b",
		Volumes: []shard.FoundVolume{{Task: structs.TaskID{Entitlement: "default", Job: "db"}, Name: "data", ID: 7, Made: true}},
		Tasks:   []shard.FoundTask{{Report: report, Spec: w.Job("web").Newest().Hash, Count: 2}},
	}, nil)

	adopted, silent := w.Job("web").Task(0), w.Job("web").Task(1)
	if adopted.Placement.ID != report.Placement || adopted.Placement.RestartWanted || !silent.Placement.Unconfirmed {
		t.Errorf("the tasks are %+v and %+v", adopted, silent)
	}

	t.Chdir("testdata/restore")
	for name, store := range w.Fixtures(shard.NewStore) {
		stored := store.State().Entitlement("default")
		for index, want := range w.Job("web").Tasks() {
			if got := stored.Job("web").Task(index); !reflect.DeepEqual(got, want) {
				t.Errorf("%s has the task %+v, want %+v", name, got, want)
			}
		}
		if volumes := stored.CurrentVolumes("db", 0); len(volumes) != 1 || !volumes[0].Made {
			t.Errorf("%s has the volumes %+v", name, volumes)
		}
	}
}
