package preview_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/preview"
	"github.com/twine/twine/structs"
)

func web(count int, memory structs.Bytes) structs.Job {
	job := shardtest.Service("web", count)
	job.Resources.Memory = memory
	return job
}

// serving has two machines of 4GiB, each with one healthy task of 2GiB.
func serving(t *testing.T) *shardtest.World {
	w := shardtest.New(t, "a", "b")
	w.Submit(web(2, 2*structs.GiB))
	for index, machine := range []string{"a", "b"} {
		w.Place("web", index, machine)
		w.Healthy("web", index)
	}
	return w
}

func plan(t *testing.T, w *shardtest.World, jobs ...structs.Job) []structs.JobPlan {
	t.Helper()
	for i := range jobs {
		jobs[i] = jobs[i].WithDefaults()
	}

	before := w.Hash()
	plans, err := preview.Plan(t.Context(), preview.Stage{Shard: w.Store}, w.Now, jobs)
	if err != nil || w.Hash() != before {
		t.Fatalf("planning failed or changed the state: %v", err)
	}
	return plans
}

func TestWhatWouldHappenToTheTasks(t *testing.T) {
	inPlace := web(2, 2*structs.GiB)
	inPlace.Disruption.MaxUnavailable.Number = 2

	for name, test := range map[string]struct {
		job         structs.Job
		want, halts string
	}{
		"unchanged":      {job: web(2, 2*structs.GiB), want: "unchanged v1 +0 ~0 -0 =2 ?0"},
		"in place":       {job: inPlace, want: "updated v2 +0 ~0 -0 =2 ?0"},
		"past capacity":  {job: web(5, 2*structs.GiB), want: "updated v1 +2 ~0 -0 =2 ?1"},
		"fewer, bigger":  {job: web(1, 4*structs.GiB), want: "updated v2 +0 ~1 -1 =0 ?0"},
		"fits nowhere":   {web(2, 5*structs.GiB), "updated v2 +0 ~0 -0 =2 ?0", "version 2 would not fit"},
		"budget used up": {web(9, structs.GiB), "updated v2 +6 ~2 -0 =0 ?1", "disruption budget"},
	} {
		p := plan(t, serving(t), test.job)[0]
		got := fmt.Sprintf("%s v%d +%d ~%d -%d =%d ?%d", p.Outcome, p.Version, p.Start, p.Replace, p.Stop, p.Keep, p.Wait)
		if got != test.want || (p.Halts == "") != (test.halts == "") || !strings.Contains(p.Halts, test.halts) {
			t.Errorf("%s: got %s, halting for %q", name, got, p.Halts)
		}
		if (p.Wait > 0) != strings.Contains(p.Waiting, "memory") {
			t.Errorf("%s: %d wait because %q", name, p.Wait, p.Waiting)
		}
	}
}

func TestJobsOfOneFileShareTheRoom(t *testing.T) {
	first, second := web(2, 2*structs.GiB), web(1, 2*structs.GiB)
	first.Name, second.Name = "first", "second"

	if plans := plan(t, serving(t), first, second); plans[0].Start != 2 || plans[1].Wait != 1 || plans[1].Outcome != "created" {
		t.Errorf("got %+v", plans)
	}
}

func TestTheDiffNamesEachField(t *testing.T) {
	job := web(3, 2*structs.GiB)
	job.Command, job.Env, job.Ports = []string{"sh", "-c", "a && b"}, map[string]string{"MODE": ""}, []structs.Port{{Name: "http"}}

	want := []structs.FieldChange{
		{Field: "command", Old: `["v1"]`, New: `["sh","-c","a && b"]`},
		{Field: "count", Old: "2", New: "3"},
		{Field: "env.MODE", New: `""`},
		{Field: "ports[0].name", New: `"http"`},
	}
	if got := plan(t, serving(t), job)[0].Changes; !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestPlanningEndsWithItsRequest(t *testing.T) {
	w := serving(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()

	if _, err := preview.Plan(ctx, preview.Stage{Shard: w.Store}, w.Now, []structs.Job{web(3, structs.GiB).WithDefaults()}); err == nil {
		t.Error("an unfinished plan was given as the answer")
	}
}

func stageOf(w *pooltest.World) preview.Stage {
	return preview.Stage{Root: w.Root.Store, Shard: w.Shard.Store, Name: "first"}
}

func TestAPlanNamesWhatWouldBePreemptedAndRecalled(t *testing.T) {
	w := pooltest.New(t)
	w.Join("east", "a", "b")
	w.Apply(pooltest.Machines("team", 2))
	low := pooltest.Service("team/low", 1, 4)
	low.Priority = new(10)
	w.Run(low)
	w.Run(pooltest.Service("guest", 4, 1))
	before := w.String()

	plans, err := preview.Plan(t.Context(), stageOf(w), w.Shard.Now, []structs.Job{pooltest.Service("team/web", 3, 4).WithDefaults()})
	if err != nil {
		t.Fatal(err)
	}
	plan := plans[0]
	if plan.Start != 2 || plan.Wait != 1 || plan.Machines != 1 ||
		!slices.Equal(plan.Preempt, []structs.JobTasks{{JobID: pooltest.ID("team/low"), Tasks: 1}}) ||
		!slices.Equal(plan.Recall, []structs.JobTasks{{JobID: pooltest.ID("guest"), Tasks: 4}}) {
		t.Errorf("got %#v", plan)
	}
	w.Expect(before)
}

func TestAShrinkSaysWhatWouldStop(t *testing.T) {
	w := pooltest.New(t)
	w.Join("east", "a", "b")
	w.Apply(pooltest.Cores("team", 8))
	w.Run(pooltest.Service("team/web", 6, 1))

	for cores, want := range map[int][]structs.JobTasks{6: nil, 5: {{JobID: pooltest.ID("team/web"), Tasks: 1}}} {
		stops, err := preview.Stops(t.Context(), stageOf(w), w.Shard.Now, *w.Applying(pooltest.Cores("team", cores)))
		if err != nil || !slices.Equal(stops, want) {
			t.Errorf("with %d cores: got %#v, %v", cores, stops, err)
		}
	}
	w.Expect("a:team[web web web] b:team[web web web]")
}

func TestAnApplyIsNotBlamedForStopsThatAreDueAnyway(t *testing.T) {
	w := pooltest.New(t)
	w.Join("east", "a", "b")
	w.Apply(pooltest.Cores("team", 8))
	w.Run(pooltest.Service("team/web", 6, 1))
	w.Root.Do(w.Applying(pooltest.Cores("team", 5)), nil)

	unrelated := w.Applying()
	unrelated.MachineTypes = []structs.MachineType{{Name: "gen5", RRU: 2 * structs.WholeRRU}}
	if stops, err := preview.Stops(t.Context(), stageOf(w), w.Shard.Now, *unrelated); err != nil || len(stops) > 0 {
		t.Errorf("for a type that no machine has: got %#v, %v", stops, err)
	}

	stops, err := preview.Stops(t.Context(), stageOf(w), w.Shard.Now, *w.Applying(pooltest.Cores("team", 3)))
	if want := []structs.JobTasks{{JobID: pooltest.ID("team/web"), Tasks: 2}}; err != nil || !slices.Equal(stops, want) {
		t.Errorf("for two cores fewer: got %#v, %v", stops, err)
	}
}
