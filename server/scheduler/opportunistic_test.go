package scheduler_test

import (
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

func opportunistic(job structs.Job) structs.Job {
	job.Opportunistic, job.Resources.Memory = true, 16*structs.MiB
	return job
}

// reclaiming has an entitlement "web" whose quota and one machine are used up by its job "app".
func reclaiming(t *testing.T, machines ...string) *pooltest.World {
	w := pool(t, machines...)
	owner := pooltest.Cores("web", 4)
	owner.Reclaim = &structs.Reclaim{}
	w.Apply(owner)
	w.Run(pooltest.Service("web/app", 2, 2))
	return w
}

func offer(w *pooltest.World, cores int) {
	command := &shard.SetOffers{Entitlement: "web"}
	for machine := range w.Shard.State().Entitlement("web").Machines() {
		slack := structs.Slack{CPU: structs.CPU(cores) * structs.Core, Memory: structs.GiB}
		command.Offers = append(command.Offers, shard.Offering{Machine: machine.ID, After: machine.Offer.At, Slack: slack})
	}
	w.Shard.Do(command, nil)
	w.Settle()
}

func TestOpportunisticTasksRunInTheOfferOutsideTheQuotaAndTakeNoMachine(t *testing.T) {
	w := reclaiming(t, "a", "b")
	w.Run(opportunistic(pooltest.Batch("web/crunch", 5, 1)))
	w.ExpectPlaced("web/crunch", 0)
	expectWaiting(w, "web/crunch", "1 machine offers too little unused cpu (the task needs 1, and at most 0 is on offer)")

	offer(w, 3)
	w.ExpectPlaced("web/crunch", 3)
	owner := w.Shard.State().Entitlement("web")
	if usage := owner.Usage(); usage.Total.CPU != 4*structs.Core || usage.Reclaimed.CPU != 3*structs.Core || owner.MachineCount() != 1 {
		t.Errorf("the usage is %+v on %d machines", usage, owner.MachineCount())
	}

	offer(w, 100)
	w.ExpectPlaced("web/crunch", 4)
}

func TestAGuaranteedTaskDoesNotWaitForOpportunisticOnes(t *testing.T) {
	w := reclaiming(t, "a")
	offer(w, 4)
	w.Run(opportunistic(pooltest.Service("web/crunch", 4, 1)))

	w.Slow["crunch"] = true
	w.Scale("web/app", 1)
	w.Run(pooltest.Service("web/next", 1, 2))
	w.Expect("a:web[app crunch crunch crunch crunch next]")
}

func TestOpportunisticTasksHoldNoMachineAndLeaveItPastTheirBudgetAndController(t *testing.T) {
	w := reclaiming(t, "a")
	offer(w, 4)
	crunch := opportunistic(pooltest.Service("web/crunch", 4, 1))
	crunch.TaskControl = &structs.TaskControl{Command: []string{"false"}}
	w.Run(crunch)

	w.Scale("web/app", 0)
	w.Run(pooltest.Service("other", 1, 4))
	w.Wait(2 * time.Second)
	w.Expect("a:default?[other]")
	if last := w.Job("web/crunch").Task(0).Last; last.Cause != structs.CauseEvict {
		t.Errorf("the task ended as %+v", last)
	}
}

func TestDroppingTheReclaimBlockEvicts(t *testing.T) {
	w := reclaiming(t, "a")
	offer(w, 4)
	w.Run(opportunistic(pooltest.Batch("web/crunch", 2, 1)))

	w.Apply(pooltest.Cores("web", 4))
	offer(w, 4)
	w.Expect("a:web[app app]")
	expectWaiting(w, "web/crunch", "entitlement web has no reclaim block")
}

func TestAnEvictedBatchTaskIsQueuedAgainWithoutARetry(t *testing.T) {
	w := reclaiming(t, "a")
	offer(w, 1)
	crunch := opportunistic(pooltest.Batch("web/crunch", 1, 1))
	crunch.Retries = new(0)
	w.Run(crunch)

	for range 3 {
		held := w.Job("web/crunch").Task(0).Placement
		run := shard.Run{Sequence: held.Run.Sequence + 1, State: structs.TaskStopped, Exit: &structs.Exit{Cause: structs.ExitEvicted}}
		task := structs.TaskID{Entitlement: "web", Job: "crunch"}
		report := shard.Report{Machine: held.Machine, Task: task, Placement: held.ID, Run: run, Final: true}
		w.Shard.Do(&shard.RecordReports{Reports: []shard.Report{report}}, nil)
		w.Settle()
		w.ExpectPlaced("web/crunch", 0)

		offer(w, 1)
		w.ExpectPlaced("web/crunch", 1)
	}
	if task := w.Job("web/crunch").Task(0); task.Failures != 0 || task.Restarts != 0 {
		t.Errorf("evictions counted against the task: %+v", task)
	}
}

func TestPriorityDecidesOnlyAmongOpportunisticJobs(t *testing.T) {
	w := reclaiming(t, "a")
	offer(w, 2)
	w.Run(ranked(opportunistic(pooltest.Batch("web/low", 2, 1)), 10))
	w.Run(ranked(opportunistic(pooltest.Batch("web/top", 1, 1)), 100))
	w.Run(ranked(opportunistic(pooltest.Batch("web/vast", 1, 4)), 100))
	w.Expect("a:web[app app low top]")
}

func TestWhetherAJobIsOpportunisticCannotChange(t *testing.T) {
	w := reclaiming(t, "a")
	changed := opportunistic(pooltest.Service("web/app", 2, 2)).WithDefaults()
	err := w.Shard.Try(fsm.Origin{}, &shard.SubmitJobs{Entitlement: "web", Jobs: []structs.Job{changed}}, nil)
	if structs.CodeOf(err) != structs.CodeConflict {
		t.Errorf("got %v", err)
	}
}

func TestASuspendedJobStartsAndReplacesNothingUntilItIsResumed(t *testing.T) {
	w := pool(t, "a")
	w.Run(pooltest.Service("web", 1, 1))
	first := w.Job("web").Task(0).Placement.ID

	w.Shard.Do(&shard.SuspendJob{Job: pooltest.ID("web")}, nil)
	w.Run(pooltest.Service("web", 2, 2))
	w.Wait(time.Hour)
	expectWaiting(w, "web", "the job is suspended")
	if job := w.Job("web"); job.Tally.Placed != 1 || job.Task(0).Placement.ID != first || job.Rollout.State != structs.RolloutRunning {
		t.Fatalf("while suspended, the job is %+v", job)
	}

	w.Shard.Do(&shard.SuspendJob{Job: pooltest.ID("web"), Resume: true}, nil)
	w.Wait(time.Minute)
	if job := w.Job("web"); job.Tally.Placed != 2 || job.Task(0).Version != 2 || job.Rollout.State != structs.RolloutComplete {
		t.Errorf("once resumed, the job is %+v", job)
	}
}
