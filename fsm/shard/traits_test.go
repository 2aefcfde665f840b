package shard_test

import (
	"fmt"
	"testing"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/structs"
)

func inferring(w *shardtest.World, name string, holds bool) *shard.InferTraits {
	change := shard.TraitChange{Job: shardtest.ID(name), ID: w.Job(name).ID, Trait: "heavy_on_disk", Holds: holds, Reason: "so it seems"}
	return &shard.InferTraits{Changes: []shard.TraitChange{change}}
}

func TestAnInferenceIsOneEventAndIsOnlyForTheJobThatWasMeasured(t *testing.T) {
	w := shardtest.New(t)
	w.Submit(shardtest.Service("web", 1))
	stale := inferring(w, "web", true)
	stale.Changes[0].ID--
	if w.Do(stale, nil); w.Job("web").HasTraits() {
		t.Error("it has the trait of an earlier job of its name")
	}

	for _, holds := range []bool{true, true, false, false} {
		w.Do(inferring(w, "web", holds), nil)
	}
	var messages []string
	for _, event := range w.Entitlement().Events.After(0) {
		if event.Type == "job.inferred" {
			messages = append(messages, event.Message)
		}
	}
	want := "[job default/web is taken to be heavy on disk: so it seems job default/web is no longer taken to be heavy on disk: so it seems]"
	if fmt.Sprint(messages) != want {
		t.Errorf("got %q", messages)
	}
}

func TestADeclaredTraitHidesTheSameOneInferred(t *testing.T) {
	w, job := shardtest.New(t), shardtest.Service("web", 1)
	w.Submit(job)
	w.Do(inferring(w, "web", true), nil)

	job.Interference = &structs.Interference{HeavyOn: []structs.SharedResource{structs.SharedDisk}}
	if w.Submit(job); len(w.Job("web").Traits()) != 1 || w.Job("web").Traits()[0].Inferred {
		t.Errorf("got %+v", w.Job("web").Traits())
	}
}
