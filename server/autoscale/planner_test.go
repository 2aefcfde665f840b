package autoscale

import (
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/server/usage"
	"github.com/twine/twine/structs"
)

// leader is a shard with a job "web" of tasks that ask for one core.
type leader struct {
	*shardtest.World

	tracker usage.Tracker
	planner Planner
}

// newLeader puts a healthy task on each of the machines.
func newLeader(t *testing.T, adjust func(*structs.Job), machines ...string) *leader {
	l := &leader{World: shardtest.New(t, "a", "b", "c")}
	web := shardtest.Service("web", len(machines))
	web.Resources.CPU, web.Autoscale = structs.Core, &structs.Autoscale{Max: 50, CPU: 0.5}
	if adjust != nil {
		adjust(&web)
	}

	l.Submit(web)
	for index, machine := range machines {
		l.Place("web", index, machine)
		l.Healthy("web", index)
	}
	l.Plan("web", shard.JobPlan{Rollout: structs.RolloutComplete})
	return l
}

// run has the tasks report so much CPU each, and those beyond the list nothing.
func (l *leader) run(span time.Duration, cpus ...structs.CPU) {
	for until := l.Now.Add(span); l.Now.Before(until); l.Now = l.Now.Add(Interval) {
		for index, cpu := range cpus {
			placement := l.Job("web").Task(index).Placement
			run := peer.TaskRun{Task: structs.TaskID{Entitlement: "default", Job: "web", Index: index}, Run: structs.RunID{Placement: placement.ID}}
			sample := peer.RunUsage{TaskRun: run, Used: structs.Usage{CPU: cpu, Memory: 100 * structs.MiB}}
			l.tracker.Hear(l.State(), peer.UsageReport{Machine: placement.Machine, Runs: []peer.RunUsage{sample}}, l.Now)
		}

		if records := l.tracker.Sweep(l.State(), l.Now); len(records) > 0 {
			l.Do(&shard.RecordUsage{Jobs: records}, nil)
		}
		for _, command := range l.planner.Plan(nil, l.State(), SurveyOf(l.State(), &l.tracker, l.Now), l.Now) {
			l.Do(command, nil)
			l.Do(command, nil) // A proposer that is unsure tries again.
		}
	}
}

func (l *leader) want(count int, holding string) {
	l.T.Helper()
	job := l.Job("web")
	status := job.Autoscaling
	if job.Count != count || !strings.Contains(status.Holding, holding) || (holding == "") != (status.Holding == "") {
		l.T.Errorf("the job has %d tasks and %+v; want %d and %q", job.Count, status, count, holding)
	}
}

func TestAJobWhoseAgentsFallSilentHoldsAndSaysSo(t *testing.T) {
	l := newLeader(t, nil, "a", "b", "c")
	l.run(time.Minute, 450, 450, 450)
	l.run(time.Hour, 10)
	l.want(3, "cpu: it is not known for 2 of 3 tasks (task 1: its agent has sent no sample)")

	l.run(time.Minute, 10, 10, 10)
	l.want(3, "")
	l.run(5*time.Minute, 10, 10, 10)
	if l.want(1, ""); len(l.Job("web").Autoscaling.Decisions) != 1 {
		t.Errorf("it has the decisions %+v", l.Job("web").Autoscaling.Decisions)
	}
}

func TestGrowthStopsAtTheQuotaAndWhileTasksHaveNoMachine(t *testing.T) {
	for name, c := range map[string]struct {
		quota   structs.Quota
		borrow  bool
		count   int
		holding string
	}{
		"cpu":       {structs.Quota{CPU: new(5 * structs.Core)}, false, 5, "the quota of entitlement default has no room"},
		"machines":  {structs.Quota{Machines: new(4)}, false, 16, "the quota of entitlement default has no room"},
		"borrowing": {structs.Quota{CPU: new(5 * structs.Core)}, true, 24, ""},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLeader(t, func(job *structs.Job) { job.Borrow = c.borrow }, "a", "b", "c")
			l.SetTerms(structs.Entitlement{Name: "default", Quotas: []structs.Quota{c.quota}})
			l.run(4*Interval, 4000, 4000, 4000)
			l.want(c.count, c.holding)

			l.run(time.Minute, 4000, 4000, 4000)
			l.run(time.Minute, 8000, 8000, 8000)
			l.want(c.count, "found no machine")
		})
	}
}

func TestShrinkingGivesUpThePlacesThatFreeMachines(t *testing.T) {
	for name, c := range map[string]struct {
		machines []string
		count    int
		// neighbour is the machine of another job's task.
		neighbour string
		want      map[int]string
	}{
		"the last task is alone":          {[]string{"a", "a", "b"}, 2, "", map[int]string{}},
		"the first task is alone":         {[]string{"b", "a", "a"}, 2, "", map[int]string{0: "a"}},
		"it has a neighbour":              {[]string{"b", "a", "a"}, 2, "b", map[int]string{}},
		"the last has a neighbour":        {[]string{"a", "b", "c"}, 2, "c", map[int]string{0: "c"}},
		"two machines for two places":     {[]string{"b", "c", "a", "a", "a"}, 3, "", map[int]string{0: "a", 1: "a"}},
		"no machine has so few of them":   {[]string{"b", "b", "a", "a"}, 3, "", map[int]string{}},
		"one that goes, one that follows": {[]string{"a", "b", "a", "b", "a"}, 3, "", map[int]string{1: "a"}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLeader(t, nil, c.machines...)
			if c.neighbour != "" {
				l.Submit(shardtest.Service("other", 1))
				l.Place("other", 0, c.neighbour)
			}

			cpus := make([]structs.CPU, len(c.machines))
			cpus[0] = structs.CPU(c.count*500 - 200)
			l.run(5*time.Minute+2*Interval, cpus...)
			l.want(c.count, "")

			for index, task := range l.Job("web").Tasks() {
				if wish := task.Placement.Relocation; (wish == nil) != (c.want[index] == "") || (wish != nil && wish.To != c.want[index]) {
					t.Errorf("task %d is wished to %+v, want %q", index, wish, c.want[index])
				}
			}
		})
	}
}

func TestScalingLeavesARolloutItsDeadline(t *testing.T) {
	var file structs.Job
	l := newLeader(t, func(job *structs.Job) { file = *job }, "a", "b")
	file.Command = []string{"v2"}
	l.Submit(file)
	before := l.Job("web").Rollout

	l.run(3*Interval, 1000, 1000)
	if l.want(4, ""); l.Job("web").Rollout.StartedAt != before.StartedAt {
		t.Errorf("the rollout %+v has become %+v", before, l.Job("web").Rollout)
	}
}

func TestGrowthCountsOnLessImportantWorkToMakeWay(t *testing.T) {
	for priority, want := range map[int]int{10: 5, 50: 3} {
		l := newLeader(t, nil, "a")
		l.SetTerms(structs.Entitlement{Name: "default", Quotas: []structs.Quota{{CPU: new(5 * structs.Core)}}})
		other := shardtest.Service("other", 1)
		other.Priority, other.Resources.CPU = &priority, 2*structs.Core
		l.Submit(other)
		l.Place("other", 0, "b")

		l.run(3*Interval, 4000)
		l.want(want, "has no room")
	}
}

func TestTasksWithNoMachineAreTakenBackOnceAStopWaitsForThem(t *testing.T) {
	l := newLeader(t, nil, "a", "b")
	l.run(10*time.Minute, 1000, 1000)
	l.want(4, "")

	target := shard.Target{Placement: l.Job("web").Task(0).Placement.ID}
	l.Plan("web", shard.JobPlan{Queue: []shard.Queuing{{Target: target, Cause: structs.CauseRestart}}})
	l.run(2*time.Minute, 1000, 1000)
	l.want(2, "found no machine")
}

func TestNeitherALargerRequestNorCrashesShrinkAJob(t *testing.T) {
	var file structs.Job
	l := newLeader(t, func(job *structs.Job) { file = *job }, "a", "b", "c")
	file.Resources.CPU = 4 * structs.Core
	l.Submit(file)
	l.run(time.Hour, 450, 450, 450)
	l.want(3, "")

	for _, index := range []int{1, 2} {
		l.Report("web", index, l.Exit(1), false)
	}
	l.run(time.Hour, 450)
	l.want(3, "task 1: it is not running")
}

func TestWhatATaskUsesToStartIsNoLoad(t *testing.T) {
	l := newLeader(t, nil, "a")
	l.Do(&shard.ScaleJob{Job: shardtest.ID("web"), Count: 2}, nil)
	l.Place("web", 1, "b")
	l.Report("web", 1, shard.Run{State: structs.TaskRunning}, false)
	l.run(8*time.Minute, 900, 4000)
	l.want(2, "")
}

func TestAVersionThatCameWhileThereWasNoTaskStillHasItsCanaries(t *testing.T) {
	var file structs.Job
	l := newLeader(t, func(job *structs.Job) {
		job.Autoscale.Min, job.Autoscale.Metrics, job.Update.Canary = new(0), []structs.Metric{{Name: "backlog", Target: 1}}, 1
		file = *job
	}, "a")
	l.Do(&shard.ScaleJob{Job: shardtest.ID("web")}, nil)
	l.Report("web", 0, l.Exit(1), false)

	file.Command = []string{"v2"}
	l.Submit(file)
	if l.Plan("web", shard.JobPlan{Rollout: structs.RolloutComplete}); !l.Job("web").OnTrial() {
		t.Error("it was promoted")
	}
}

func TestStartUpIsThatOfTheSlowestTask(t *testing.T) {
	l := newLeader(t, nil, "a")
	l.Do(&shard.ScaleJob{Job: shardtest.ID("web"), Count: 2}, nil)
	l.Place("web", 1, "b")
	l.Now = l.Now.Add(3 * time.Minute)
	l.Healthy("web", 1)

	if got := StartUp(nil, l.Entitlement(), l.Job("web")); got.Round(time.Minute) != 3*time.Minute {
		t.Errorf("got %s", got)
	}
}

func TestRequestsFollowUseOnlyWhereAJobAsks(t *testing.T) {
	for _, asks := range []bool{false, true} {
		var file structs.Job
		l := newLeader(t, func(job *structs.Job) {
			if job.Autoscale = nil; asks {
				job.Rightsize = &structs.Rightsize{Observe: structs.Duration(time.Hour), MinMemory: 200 * structs.MiB}
			}
			file = *job
		}, "a", "b")

		l.run(55*time.Minute, 100, 200)
		want := structs.Requests{CPU: 230, Memory: map[bool]structs.Bytes{false: 128, true: 200}[asks] * structs.MiB}
		if better := Recommend(l.Entitlement(), l.Job("web")); better == nil || better.Requests != want || l.Job("web").Newest().Number != 1 {
			t.Fatalf("it is recommended %+v, and has version %d", better, l.Job("web").Newest().Number)
		}

		l.run(15*time.Minute, 100, 200)
		l.Submit(file)
		newest := l.Job("web").Newest()
		if applied := newest.Spec.Resources.Requests() == want; applied != asks || newest.Number > 2 {
			t.Errorf("version %d has %+v", newest.Number, newest.Spec.Resources)
		}

		file.Resources.CPU = 2 * structs.Core
		if l.Submit(file); l.Job("web").Newest().Spec.Resources.CPU != 2*structs.Core {
			t.Error("a new request in the file was not taken")
		}
	}
}

func TestALimitOfItsOwnThatKillsIsTakenBackAtOnceAndForGood(t *testing.T) {
	l := newLeader(t, func(job *structs.Job) {
		job.Resources.Memory, job.Rightsize = structs.GiB, &structs.Rightsize{Observe: structs.Duration(time.Hour)}
	}, "a")
	memory := func() structs.Bytes { return l.Job("web").Newest().Spec.Resources.Memory }
	rollOut := func() {
		target := shard.Target{Placement: l.Job("web").Task(0).Placement.ID}
		l.Plan("web", shard.JobPlan{Queue: []shard.Queuing{{Target: target, Cause: structs.CauseUpdate}}, Start: []shard.Target{target}})
		l.Stopped("web", 0)
		l.Place("web", 0, "a")
		l.Healthy("web", 0)
		l.Plan("web", shard.JobPlan{Rollout: structs.RolloutComplete})
	}
	if l.run(70*time.Minute, 300); memory() != 128*structs.MiB {
		t.Fatalf("it has %s", memory())
	}
	rollOut()

	l.Report("web", 0, shard.Run{State: structs.TaskFailed, Exit: &structs.Exit{Cause: structs.ExitOutOfMemory}}, false)
	l.Plan("web", shard.JobPlan{Rollout: structs.RolloutHalted, Reason: "it keeps failing"})
	if l.run(Interval); memory() != structs.GiB {
		t.Fatalf("after a kill it has %s", memory())
	}
	rollOut()
	if l.run(3*time.Hour, 300); memory() != structs.GiB {
		t.Errorf("hours later it has %s", memory())
	}
}

func TestAKilledTaskIsRecommendedMoreMemoryAndATargetIsLeftAlone(t *testing.T) {
	l := newLeader(t, nil, "a")
	l.run(10*time.Minute, 300)
	l.Report("web", 0, shard.Run{State: structs.TaskFailed, Exit: &structs.Exit{Cause: structs.ExitOutOfMemory}}, false)

	better := Recommend(l.Entitlement(), l.Job("web"))
	want := structs.Requests{CPU: structs.Core, Memory: 384 * structs.MiB}
	if better == nil || better.Requests != want || !strings.Contains(better.Reason, "killed") {
		t.Errorf("got %+v", better)
	}
}
