package shard_test

import (
	"testing"

	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/structs"
)

// storeUsage leaves a job that has a summary and a load, has been given another request, and has been scaled.
func storeUsage(w *shardtest.World) {
	job, id := shardtest.Service("elastic", 1), shardtest.ID("elastic")
	job.Autoscale, job.Rightsize = &structs.Autoscale{Max: 3, CPU: 0.5}, &structs.Rightsize{}
	w.Submit(job)
	w.Plan("elastic", shard.JobPlan{Rollout: structs.RolloutComplete})
	number := w.Job("elastic").ID

	point := structs.UsagePoint{Start: w.Now, Seconds: 300, TaskSeconds: 300, CPU: 90, PeakMemory: structs.MiB}
	w.Do(&shard.RecordUsage{Jobs: []shard.UsageRecord{{Job: id, ID: number, Through: w.Now, Point: point}}}, nil)
	w.Do(&shard.RecordLoads{Jobs: []shard.LoadRecord{{Job: id, ID: number, Slot: 7, Count: 1, Signals: map[string]float32{"cpu": 0.25}}}}, nil)
	w.Do(&shard.RightsizeJob{Job: id, ID: number, Version: 1, Requests: structs.Requests{CPU: 100, Memory: 32 * structs.MiB}}, nil)
	w.Do(&shard.AutoscaleJob{Job: id, ID: number, Revision: w.Job("elastic").Rollout.Revision, Count: 2, Reason: "busy"}, nil)
}

func checkStoredUsage(t *testing.T, name string, stored *shard.Entitlement) {
	t.Helper()
	job := stored.Job("elastic")
	if job.Count != 2 || job.Autoscaling.Decisions[0].Reason != "busy" || job.Newest().FileRequests.Memory != structs.DefaultMemory {
		t.Errorf("%s has the job %+v", name, job)
	}
	if load, _ := stored.Loads("elastic").Signals["cpu"].At(7); load != 0.25 || stored.Summary("elastic").History.Days[0].CPU != 90 {
		t.Errorf("%s has the load %v and the summary %+v", name, load, stored.Summary("elastic"))
	}
}
