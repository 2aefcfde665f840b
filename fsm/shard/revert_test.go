package shard_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/structs"
)

// release submits a version of web's one task, and rolls it out if it is to be proven.
func release(w *shardtest.World, command string, proven bool, edits ...func(*structs.Job)) {
	job := shardtest.Service("web", 1)
	job.Command = []string{command}
	for _, edit := range edits {
		edit(&job)
	}
	if w.Submit(job); !proven {
		return
	}

	if w.Job("web").Task(0).Placed() {
		w.Stopped("web", 0)
	}
	w.Place("web", 0, "a")
	w.Healthy("web", 0)
	w.Plan("web", shard.JobPlan{Rollout: structs.RolloutComplete})
}

func revert(w *shardtest.World, version int) (change structs.JobChange, err error) {
	err = w.Try(fsm.Origin{}, &shard.RevertJob{Job: shardtest.ID("web"), Version: version}, &change)
	return change, err
}

func expectRefusal(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want a refusal with %q", err, phrase)
	}
}

func TestHistoryIsBoundedAndKeepsTheProvenVersion(t *testing.T) {
	w := shardtest.New(t, "a")
	release(w, "good", true)
	for i := range 30 {
		release(w, fmt.Sprint("try ", i), false)
	}

	var numbers []int
	for _, version := range w.Job("web").History() {
		numbers = append(numbers, version.Number)
	}
	if want := []int{31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 1}; !slices.Equal(numbers, want) || len(w.Job("web").Versions) != len(want) {
		t.Errorf("the history is %v, of %d stored versions", numbers, len(w.Job("web").Versions))
	}

	_, err := revert(w, 21)
	expectRefusal(t, err, "has no version 21")
}

func TestARevertGoesToTheLastProvenVersionThatDiffersAndNoFurther(t *testing.T) {
	w := shardtest.New(t, "a")
	release(w, "one", true)
	_, err := revert(w, 0)
	expectRefusal(t, err, "no other proven version")

	release(w, "two", true, func(job *structs.Job) { job.Update.Canary = 1 })
	release(w, "abandoned", false)
	release(w, "four", true)
	w.Do(&shard.ScaleJob{Job: shardtest.ID("web"), Count: 5}, nil)

	change, err := revert(w, 0)
	if job := w.Job("web"); err != nil || change.CopyOf != 2 || change.Version != 5 || change.Count != 5 ||
		job.Newest().Spec.Command[0] != "two" || job.OnTrial() {
		t.Fatalf("the revert gave %+v, %v", change, err)
	}
	_, err = revert(w, 0)
	expectRefusal(t, err, "reverted to version 2 already")

	if change, err := revert(w, 2); err != nil || change.Outcome != structs.OutcomeUnchanged {
		t.Errorf("the same revert by number gave %+v, %v", change, err)
	}
	if change, err := revert(w, 3); err != nil || change.Version != 6 {
		t.Errorf("a revert to a version that was never proven gave %+v, %v", change, err)
	}
}

func TestARevertIsHeldToWhatASubmitWouldBe(t *testing.T) {
	w := shardtest.New(t, "a")
	release(w, "privileged", true, func(job *structs.Job) { job.User = "root" })
	release(w, "urgent", true, func(job *structs.Job) { job.Priority = new(90) })
	release(w, "plain", true)
	w.SetTerms(structs.Entitlement{Name: "default", MaxPriority: new(60)})

	err := w.Try(fsm.Origin{}, &shard.RevertJob{Job: shardtest.ID("web"), Version: 1, CallerRole: structs.RoleDeployer}, nil)
	expectRefusal(t, err, `needs "host_user"`)
	_, err = revert(w, 2)
	expectRefusal(t, err, "allows 60 at most")
}

func TestNobodyElseFailsARolloutToBringBackAnAdminsVersion(t *testing.T) {
	w := shardtest.New(t, "a")
	release(w, "privileged", true, func(job *structs.Job) { job.APIIdentity = &structs.APIIdentity{Role: structs.RoleOperator} })
	release(w, "plain", false)

	broken := structs.Job{Name: "web", TaskSpec: structs.TaskSpec{Command: []string{"false"}}}.WithDefaults()
	submit := &shard.SubmitJobs{Entitlement: "default", Jobs: []structs.Job{broken}, CallerRole: structs.RoleDeployer}
	expectRefusal(t, w.Try(fsm.Origin{}, submit, nil), "because of its version 1")

	release(w, "plain", true)
	w.Do(submit, nil)
}

func TestARevertLeavesAStoppedJobStopped(t *testing.T) {
	w := shardtest.New(t, "a")
	release(w, "one", true)
	release(w, "two", true)
	w.Do(&shard.StopJob{Job: shardtest.ID("web")}, nil)

	if change, err := revert(w, 0); err != nil || len(change.Warnings) != 1 || !w.Job("web").Stopped {
		t.Errorf("the revert gave %+v, %v", change, err)
	}
	w.Do(&shard.StopJob{Job: shardtest.ID("web"), Delete: true}, nil)
	_, err := revert(w, 2)
	expectRefusal(t, err, "is being deleted")
}

func TestAMoveAndAChangeOfVersionExcludeEachOther(t *testing.T) {
	w, id := shardtest.New(t, "a"), shardtest.ID("web")
	release(w, "one", true)
	release(w, "two", true)
	release(w, "three", false, func(job *structs.Job) { job.Update.Canary = 1 })
	expectRefusal(t, w.Try(fsm.Origin{}, &shard.MoveJob{Job: id, To: "other"}, nil), "promote or revert it first")

	release(w, "two", false)
	w.Do(&shard.MoveJob{Job: id, To: "other"}, nil)
	_, err := revert(w, 1)
	expectRefusal(t, err, "is moving")
	expectRefusal(t, w.Try(fsm.Origin{}, &shard.PromoteJob{Job: id}, nil), "is moving")
}

func TestAPromotionIsRefusedUnlessTheVersionIsOnTrial(t *testing.T) {
	w := shardtest.New(t, "a")
	promote := func(version int) error {
		return w.Try(fsm.Origin{}, &shard.PromoteJob{Job: shardtest.ID("web"), Version: version}, nil)
	}

	release(w, "one", true)
	expectRefusal(t, promote(0), "has no canaries")
	release(w, "two", false, func(job *structs.Job) { job.Update.Canary = 1 })
	expectRefusal(t, promote(1), "is at version 2")
	w.Plan("web", shard.JobPlan{Rollout: structs.RolloutHalted, Reason: "no room"})
	expectRefusal(t, promote(2), "no room")
}

func TestAPlanCannotChooseTooManyCanariesOrPassOnesThatAreDown(t *testing.T) {
	w := shardtest.New(t, "a")
	release(w, "one", true)
	release(w, "two", false, func(job *structs.Job) { job.Count, job.Update.Canary, job.Update.AutoPromote = new(5), 2, true })

	if kept := w.Plan("web", shard.JobPlan{Canaries: []int{9, 0, 0, 1, 2}}); kept != 2 {
		t.Errorf("%d canaries were chosen", kept)
	}
	if w.Plan("web", shard.JobPlan{CanariesAvailable: new(true)}) != 0 || !w.Job("web").OnTrial() {
		t.Error("a version that runs nowhere was promoted")
	}
}
