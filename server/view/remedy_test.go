package view_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/server/paging"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

// poolOf has three machines of 4 cores, and the entitlement.
func poolOf(t *testing.T, spec structs.Entitlement) *pooltest.World {
	w := pooltest.New(t)
	w.Join("east", "a", "b", "c")
	w.Apply(spec)
	return w
}

// expectExplained looks for texts in all that is said of a job. One that starts with "!" must not be there.
func expectExplained(w *pooltest.World, name string, texts ...string) {
	w.T.Helper()
	entitlement, job := w.Shard.State().Job(pooltest.ID(name))
	explanation, err := view.JobExplanation(w.Root.State(), entitlement, job, nil)
	if err != nil {
		w.T.Fatal(err)
	}

	got := fmt.Sprint(explanation.Survey.Reason(), " note: ", explanation.Note, " ", explanation.Remedies)
	for _, text := range texts {
		if text, unwanted := strings.CutPrefix(text, "!"); strings.Contains(got, text) == unwanted {
			w.T.Errorf("%q is unwanted: %t, in %s", text, unwanted, got)
		}
	}
}

func TestRoomInPiecesUnderAFullQuota(t *testing.T) {
	w := poolOf(t, pooltest.Cores("team", 8))
	w.Run(pooltest.Service("team/small", 4, 1))
	w.Run(pooltest.Service("team/large", 1, 3))
	expectExplained(w, "team/large", "beyond the quota of team anywhere (cpu 8), as its 2 machines already offer that much",
		"a higher priority", `policy = "pack"`, "raise the quota of team", "!add a machine")
}

func TestAQuotaOfGPUsTakesNoOtherMachine(t *testing.T) {
	w := poolOf(t, structs.Entitlement{Name: "ml", Quotas: []structs.Quota{{GPU: new(structs.WholeGPU)}}})
	w.Run(pooltest.Service("ml/web", 1, 1))
	expectExplained(w, "ml/web", "beyond the quota of ml anywhere (gpu 1), which takes no machine that has no GPU")
}

func TestMachinesThatAreWaitedForAreNamedAsUsingUpTheQuota(t *testing.T) {
	w := poolOf(t, pooltest.Machines("team", 1))
	w.Run(pooltest.Service("team/old", 1, 1))
	for machine := range w.Shard.State().Entitlement("team").Machines() {
		w.Shard.Do(&shard.JudgeMachines{Verdicts: []fsm.Verdict{{Machine: machine.ID, Down: true, Held: true}}}, nil)
	}

	w.Run(pooltest.Service("team/new", 1, 1))
	expectExplained(w, "team/new", "took down 1 of its machines, which still use up the quota", "run `twine operator resume`")
}

func TestAGangIsNamedAndAdvised(t *testing.T) {
	w := poolOf(t, structs.Entitlement{Name: "team"})
	many, huge := pooltest.Batch("team/many", 5, 4), pooltest.Batch("team/huge", 2, 5)
	many.Gang, huge.Gang = true, true
	w.Run(many)
	w.Run(huge)

	expectExplained(w, "team/many", "only 3 of its 5 tasks", "lower count to 3", "take gang off", "add a machine")
	expectExplained(w, "team/huge", "note: a gang is placed all or none, so all its 2 tasks need room", "lower cpu to 4")
}

func TestNobodyIsAdvisedToAskForNothing(t *testing.T) {
	w := poolOf(t, structs.Entitlement{Name: "team"})
	custom, graphic := pooltest.Service("team/custom", 1, 1), pooltest.Service("team/graphic", 1, 1)
	custom.Resources.Custom, _ = structs.NewCustomResources(map[string]int64{"fpga": 1})
	graphic.Resources.GPU = structs.WholeGPU
	w.Run(custom)
	w.Run(graphic)
	w.Run(pooltest.Service("team/wide", 4, 4))

	expectExplained(w, "team/wide", "[add a machine that passes every test]")
	w.Scale("team/wide", 0)
	w.Wait(time.Minute)
	expectExplained(w, "team/custom", "have no fpga (no machine here offers any", "[add a machine that passes every test]")
	expectExplained(w, "team/graphic", "have no GPU", "[add a machine that passes every test]")
}

func TestAPreemptedTaskSaysWhyItDoesNotTakeTheRoomThatItLeft(t *testing.T) {
	w := poolOf(t, pooltest.Machines("team", 1))
	w.Run(pooltest.Batch("team/quick", 1, 2))
	w.Run(pooltest.Batch("team/slow", 1, 2))
	w.Slow["slow"] = true

	urgent := pooltest.Service("team/urgent", 1, 4)
	urgent.Priority = new(90)
	w.Run(urgent)

	entitlement, job := w.Shard.State().Job(pooltest.ID("team/quick"))
	status, _, _ := view.JobStatus(w.Root.State(), entitlement, job, paging.Page{Limit: 1})
	if got := status.Tasks[0].Reason; !strings.HasPrefix(got, "was preempted, and waits for room that is not kept") {
		t.Errorf("the reason is %q in %s", got, w)
	}
}

func TestTheDefaultPriorityIsLoweredToTheCeiling(t *testing.T) {
	w := shardtest.New(t)
	w.SetTerms(structs.Entitlement{Name: structs.DefaultEntitlement, MaxPriority: new(20)})
	warnings := w.Submit(shardtest.Service("web", 1)).Warnings

	status, _, _ := view.JobStatus(nil, w.Entitlement(), w.Job("web"), paging.Page{Limit: 1})
	if !strings.Contains(fmt.Sprint(warnings), "priority 20 in place of 50") ||
		status.LoweredPriority == nil || *status.LoweredPriority != 20 {
		t.Errorf("warned %q, with %+v", warnings, status)
	}
}

func TestOnlyAJobThatBorrowsShowsAsBorrowed(t *testing.T) {
	for _, borrow := range []bool{false, true} {
		w := poolOf(t, pooltest.Machines("team", 1))
		spec := pooltest.Service("team/web", 1, 1)
		spec.Borrow, w.Slow["web"] = borrow, true
		w.Run(spec)
		w.Apply(pooltest.Machines("team", 0))

		entitlement, job := w.Shard.State().Job(spec.ID())
		status, _, _ := view.JobStatus(w.Root.State(), entitlement, job, paging.Page{Limit: 1})
		if task := status.Tasks[0]; task.Machine == "" || task.Borrowed != borrow {
			t.Errorf("with borrow = %t: %+v", borrow, task)
		}
	}
}
