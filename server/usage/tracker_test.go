package usage

import (
	"math"
	"testing"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/structs"
)

// newWorld has two tasks of "web" on machine a.
func newWorld(t *testing.T) *shardtest.World {
	w := shardtest.New(t, "a", "b")
	w.Submit(shardtest.Service("web", 2))
	for index := range 2 {
		w.Place("web", index, "a")
		w.Healthy("web", index)
	}
	return w
}

func sampleOf(w *shardtest.World, index int, used structs.Usage) peer.RunUsage {
	task := structs.TaskID{Entitlement: "default", Job: "web", Index: index}
	return peer.RunUsage{TaskRun: peer.TaskRun{Task: task, Run: structs.RunID{Placement: w.Job("web").Task(index).Placement.ID}}, Used: used}
}

func TestAbsurdSamplesAreIgnoredAndCounted(t *testing.T) {
	w := newWorld(t)
	for name, used := range map[string]structs.Usage{
		"negative cpu": {CPU: -1}, "huge cpu": {CPU: 1e9}, "negative memory": {Memory: -1}, "huge memory": {Memory: 1 << 60},
		"negative traffic": {Network: &structs.Traffic{Out: -5}}, "huge traffic": {Disk: &structs.Traffic{In: math.MaxInt64}},
		"stalled for over all of the time": {Stalls: &structs.Stalls{IO: 1001}},
	} {
		var tracker Tracker
		sample := sampleOf(w, 0, used)
		ignored := tracker.Hear(w.State(), peer.UsageReport{Machine: "a", Runs: []peer.RunUsage{sample}}, w.Now)
		if _, current := tracker.Sample(sample.Task, w.Job("web").Task(0), w.Now); ignored != 1 || current {
			t.Errorf("%s: %d were ignored, and it is current: %t", name, ignored, current)
		}
	}

	var tracker Tracker
	sample := sampleOf(w, 0, structs.Usage{CPU: 5})
	sample.Metrics = map[string]float64{"nan": math.NaN(), "negative": -1, "infinite": math.Inf(1), "good": 7}
	ignored := tracker.Hear(w.State(), peer.UsageReport{Machine: "a", Runs: []peer.RunUsage{sample}}, w.Now)
	if kept, _ := tracker.Sample(sample.Task, w.Job("web").Task(0), w.Now); ignored != 3 || len(kept.Metrics) != 1 || kept.Used.CPU != 5 {
		t.Errorf("%d were ignored, and it kept %+v", ignored, kept)
	}
}

func TestASampleCountsOnlyFromItsOwnMachineAndWhileItIsNew(t *testing.T) {
	w := newWorld(t)
	var tracker Tracker
	runs := []peer.RunUsage{sampleOf(w, 0, structs.Usage{CPU: 100}), sampleOf(w, 1, structs.Usage{CPU: 300})}
	usedOnA := func(now time.Time) structs.CPU {
		used, _ := tracker.Machine(w.Entitlement(), w.Entitlement().Machine("a"), now)
		return used.CPU
	}

	if tracker.Hear(w.State(), peer.UsageReport{Machine: "b", Runs: runs}, w.Now); usedOnA(w.Now) != 0 {
		t.Error("a machine spoke for another's tasks")
	}
	tracker.Hear(w.State(), peer.UsageReport{Machine: "a", Runs: runs}, w.Now)
	if now, later := usedOnA(w.Now), usedOnA(w.Now.Add(MaxAge+time.Second)); now != 400 || later != 0 {
		t.Errorf("the machine uses %s, and later %s", now, later)
	}
}

func TestDaysOfSamplesLeaveABoundedSummaryThatGoesWithItsJob(t *testing.T) {
	w := newWorld(t)
	var tracker Tracker
	runs := []peer.RunUsage{
		sampleOf(w, 0, structs.Usage{CPU: 100, Memory: 10 * structs.MiB, Network: &structs.Traffic{In: 100, Out: 300}}),
		sampleOf(w, 1, structs.Usage{CPU: 300, Memory: 30 * structs.MiB, Stalls: &structs.Stalls{CPU: 100}}),
	}

	entries, now := 0, w.Now
	for until := now.Add(10 * 24 * time.Hour); now.Before(until); now = now.Add(peer.UsageInterval) {
		tracker.Hear(w.State(), peer.UsageReport{Machine: "a", Runs: runs}, now)
		if records := tracker.Sweep(w.State(), now); len(records) > 0 {
			entries++
			w.Do(&shard.RecordUsage{Jobs: records}, nil)
			w.Do(&shard.RecordUsage{Jobs: records}, nil) // A proposer that is unsure tries again.
		}
	}

	history := w.Entitlement().Summary("web").History
	if entries > 10*288+1 || len(history.Periods) != 24 || len(history.Hours) != 24 || len(history.Days) != 8 {
		t.Fatalf("%d entries left %d periods, %d hours and %d days", entries, len(history.Periods), len(history.Hours), len(history.Days))
	}
	want := structs.UsagePoint{
		Start: history.Days[3].Start, Seconds: 86400, TaskSeconds: 2 * 86400, CPU: 200, PeakCPU: 300,
		Memory: 20 * structs.MiB, PeakMemory: 30 * structs.MiB, Network: 200, Stalls: structs.Stalls{CPU: 50},
	}
	if history.Days[3] != want {
		t.Errorf("a day is %+v, want %+v", history.Days[3], want)
	}

	w.Do(&shard.StopJob{Job: shardtest.ID("web"), Delete: true}, nil)
	for index := range 2 {
		target := shard.Target{Index: index, Placement: w.Job("web").Task(index).Placement.ID}
		w.Plan("web", shard.JobPlan{Queue: []shard.Queuing{{Target: target, Cause: structs.CauseStop}}, Start: []shard.Target{target}})
		w.Stopped("web", index)
	}
	if w.Plan("web", shard.JobPlan{Rollout: structs.RolloutComplete}); w.Job("web") != nil || w.Entitlement().Summary("web") != nil {
		t.Error("the job or its summary is left")
	}
}
