package shard_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/structs"
)

func TestStoredFormatsStillOpen(t *testing.T) {
	w := running(t, 2)
	web := shardtest.Service("web", 2)
	web.Ports = []structs.Port{{Name: "http"}}
	w.Submit(web)
	stop(w, 0, structs.CauseUpdate)
	w.Stopped("web", 0)
	w.Place("web", 0, "b", 20001)

	once := shardtest.Service("once", 1)
	once.Type = structs.JobBatch
	w.Submit(once)
	w.Place("once", 0, "a")
	w.Report("once", 0, w.Exit(0), true)
	w.Do(&shard.StopJob{Job: shardtest.ID("once")}, nil)

	if err := w.Try(fsm.Origin{Key: "k"}, &shard.ScaleJob{Job: shardtest.ID("web"), Count: 3}, nil); err != nil {
		t.Fatal(err)
	}
	w.Do(&shard.RestartJob{Job: shardtest.ID("web"), Indexes: []int{1}}, nil)
	w.Judge(fsm.Verdict{Machine: "a", Down: true, Held: true})
	w.Do(&shard.Resume{Entitlement: "default"}, nil)

	storeRollouts(w)
	storeStack(w)
	storePower(w)
	w.Do(inferring(w, "web", true), nil)
	storeOffer(w)
	storeUsage(w)

	boxed := shardtest.Service("boxed", 1)
	boxed.Image = "registry.example/boxed:1"
	w.Submit(boxed)
	pin := w.Job("boxed").Preparation()
	pin.Digests = map[string]string{boxed.Image: "sha256:" + strings.Repeat("ab", 32)}
	w.Do(&pin, nil)

	drained := w.Entitlement().Machine("b").Grant
	drained.Revision++
	drained.Unavailable = structs.Unavailabilities{{Source: structs.SourceOperator, Since: w.Now, Drain: true, Deadline: w.Now}}
	w.Do(&shard.Adopt{Entitlement: "default", Grants: []shard.Grant{drained}}, nil)
	w.Do(&shard.DropFromFleet{Machines: []string{"gone"}}, nil)

	w.AddMachines("idle")
	w.Do(&shard.Plan{Returns: []shard.Return{{Entitlement: "default", Machines: []string{"idle"}}}}, nil)
	w.SetTerms(structs.Entitlement{Name: "kid", Parent: "default", Quotas: []structs.Quota{{CPU: new(structs.Core)}}})
	w.Do(&shard.CloseEntitlement{Entitlement: "kid"}, nil)

	storeTransits(w)

	for name, store := range w.Fixtures(shard.NewStore) {
		if state := store.State(); state.Holding("frozen") == nil || state.Transit("staged").ChunkCount() != 1 || state.Holding("moved") == nil {
			t.Errorf("%s lacks a transit", name)
		}
		stored := store.State().Entitlement("default")
		kid := store.State().Entitlement("kid")
		if !kid.Closed() || kid.Released("idle") == nil || !reflect.DeepEqual(stored.Usage(), w.Entitlement().Usage()) {
			t.Errorf("%s has the child %+v and the usage %+v", name, kid.Account, stored.Usage())
		}
		for _, want := range []*shard.Job{w.Job("web"), w.Job("once"), w.Job("tried"), w.Job("boxed"), w.Job("dump"), w.Job("hot")} {
			got := stored.Job(want.Name)
			if got.Count != want.Count || got.Stopped != want.Stopped || got.Tally != want.Tally ||
				got.Rollout != want.Rollout || got.Promotion != want.Promotion || !reflect.DeepEqual(got.Versions, want.Versions) {
				t.Errorf("%s has the job %+v, want %+v", name, got, want)
			}
			for index, task := range want.Tasks() {
				if !reflect.DeepEqual(got.Task(index), task) {
					t.Errorf("%s has the task %+v, want %+v", name, got.Task(index), task)
				}
			}
		}
		if got := stored.Job("web").InferredTraits; len(got) != 1 || !reflect.DeepEqual(got, w.Job("web").InferredTraits) {
			t.Errorf("%s has the inferred traits %+v", name, got)
		}
		volumes, launches := stored.CurrentVolumes("dump", 0), stored.Job("dump").Timetable.Launches
		if len(volumes) != 1 || !volumes[0].Made || len(launches) != 1 || string(stored.Secret("key").Value(1).Sealed.Box) != "resealed" {
			t.Errorf("%s has the volumes %+v, the launches %+v and the secret %+v", name, volumes, launches, stored.Secret("key"))
		}
		if fed := stored.Machine("fed"); fed.Yield.Serial != 1 || fed.Allowance() != 5*structs.Watt || fed.Watts() != 5*structs.Watt {
			t.Errorf("%s has the machine %+v", name, fed)
		}
		if slack := stored.Machine("slack"); slack.Room.Slack != w.Entitlement().Machine("slack").Room.Slack || !stored.Job("guest").Suspended {
			t.Errorf("%s has the machine %+v and the job %+v", name, slack, stored.Job("guest"))
		}
		checkStoredUsage(t, name, stored)
		a, b := stored.Machine("a"), stored.Machine("b")
		if !a.Lost() || !b.Draining() || b.Room.Used != w.Entitlement().Machine("b").Room.Used {
			t.Errorf("%s has the machines %+v and %+v", name, a, b)
		}
	}
}

// storeTransits leaves an entitlement that is frozen, one that has begun to arrive, and one that has.
func storeTransits(w *shardtest.World) {
	other := shardtest.New(w.T)
	other.SetTerms(structs.Entitlement{Name: "moved"})
	chunks := slices.Collect(other.State().Family("moved").Chunks())

	w.SetTerms(structs.Entitlement{Name: "frozen"})
	w.Do(&shard.Freeze{Owner: "frozen", Epoch: 1, Migration: 1}, nil)
	w.Do(&shard.Stage{Owner: "staged", Migration: 2, Chunks: chunks}, nil)
	w.Do(&shard.Stage{Owner: "moved", Migration: 3, Chunks: chunks}, nil)
	w.Do(&shard.Seal{Owner: "moved", Migration: 3, Hashes: []string{fsm.ChunkHash(chunks[0])}}, nil)
	w.Do(&shard.EndTransit{Owner: "moved", Migration: 3, ID: 1, Epoch: 2}, nil)
}

// storeRollouts leaves a job that has reverted itself, has been reverted by a user, and is now at its canary.
func storeRollouts(w *shardtest.World) {
	job, id := shardtest.Service("tried", 1), shardtest.ID("tried")
	job.Update.Canary = 1
	w.Submit(job)
	w.Place("tried", 0, "b")
	w.Healthy("tried", 0)
	w.Plan("tried", shard.JobPlan{Rollout: structs.RolloutComplete})

	job.Command = []string{"v2"}
	w.Submit(job)
	w.Plan("tried", shard.JobPlan{Rollout: structs.RolloutHalted, Reason: "it failed", Culprit: new(0)})
	w.Do(&shard.RevertJob{Job: id, Version: 2}, nil)
	w.Plan("tried", shard.JobPlan{Canaries: []int{0}})
	w.Do(&shard.PromoteJob{Job: id}, nil)
}

// storeStack leaves a scheduled job that is running, with a secret and a volume.
func storeStack(w *shardtest.World) {
	w.AddMachines("disk")
	grant := w.Entitlement().Machine("disk").Grant
	facts := *grant.Facts
	facts.VolumeSpace, grant.Facts, grant.Revision = structs.GiB, &facts, grant.Revision+1
	w.Do(&shard.Adopt{Entitlement: "default", Grants: []shard.Grant{grant}}, nil)

	for _, name := range []string{"key", "gone"} {
		w.Do(&shard.PutSecret{Entitlement: "default", Name: name, Sealed: shard.Sealed{Box: []byte("sealed"), Fingerprint: []byte("f")}}, nil)
	}
	resealed := shard.Resealed{Name: "key", Version: 1, Sealed: shard.Sealed{KeyID: "next", Box: []byte("resealed"), Fingerprint: []byte("f")}}
	w.Do(&shard.ResealSecrets{Entitlement: "default", Values: []shard.Resealed{resealed}}, nil)
	w.Do(&shard.DeleteSecret{Entitlement: "default", Name: "gone"}, nil)

	job := shardtest.Service("dump", 1)
	job.Type, job.Schedule = structs.JobBatch, &structs.Schedule{Cron: "@daily"}
	job.SecretEnv, job.Volumes = map[string]string{"KEY": "key"}, []structs.Volume{{Name: "data"}}
	w.Submit(job)
	w.Do(&shard.LaunchJob{Job: shardtest.ID("dump")}, nil)
	w.Place("dump", 0, "disk")

	task := structs.TaskID{Entitlement: "default", Job: "dump"}
	made := shard.VolumeFinding{Task: task, Name: "data", ID: w.Job("dump").Task(0).Placement.Volumes[0], Present: true}
	w.Do(&shard.RecordVolumes{Machine: "disk", Findings: []shard.VolumeFinding{made}}, nil)
}

// storeOffer leaves a machine that offers something, with an opportunistic task that is suspended.
func storeOffer(w *shardtest.World) {
	w.SetTerms(structs.Entitlement{Name: "default", Reclaim: &structs.Reclaim{}})
	w.AddMachines("slack")
	w.Submit(shardtest.Service("host", 1))
	w.Place("host", 0, "slack")
	offering := shard.Offering{Machine: "slack", Slack: w.Entitlement().Machine("slack").Room.Used.Slack()}
	w.Do(&shard.SetOffers{Entitlement: "default", Offers: []shard.Offering{offering}}, nil)

	job := shardtest.Service("guest", 1)
	job.Opportunistic = true
	w.Submit(job)
	w.Place("guest", 0, "slack")
	w.Do(&shard.SuspendJob{Job: shardtest.ID("guest")}, nil)
	w.Report("guest", 0, shard.Run{State: structs.TaskRunning, Suspended: true}, false)
}

// storePower leaves a machine that has yielded watts, with a task that is wished elsewhere.
func storePower(w *shardtest.World) {
	w.AddMachines("fed")
	grant := w.Entitlement().Machine("fed").Grant
	grant.Revision++
	grant.Power = &fit.Power{Model: structs.PowerModelOf(grant.Facts, nil), Allowance: 50 * structs.Watt, Serial: 1}
	w.Do(&shard.Adopt{Entitlement: "default", Grants: []shard.Grant{grant}}, nil)

	job := shardtest.Service("hot", 1)
	job.Resources.Power = 5 * structs.Watt
	w.Submit(job)
	w.Place("hot", 0, "fed")
	w.Healthy("hot", 0)
	w.Plan("hot", shard.JobPlan{Rollout: structs.RolloutComplete})
	w.Do(&shard.Plan{Yields: []shard.Return{{Entitlement: "default", Machines: []string{"fed"}}}}, nil)

	wish := shard.Relocating{
		Task: structs.TaskID{Entitlement: "default", Job: "hot"}, Placement: w.Job("hot").Task(0).Placement.ID,
		Relocation: shard.Relocation{Cause: structs.CauseRebalance, To: "b"},
	}
	w.Do(&shard.Relocate{Tasks: []shard.Relocating{wish}, Lasts: structs.Duration(time.Minute)}, nil)
	w.Do(&shard.SuggestRebalance{Entitlement: "default", Summary: "one move frees a machine"}, nil)
	if w.Job("hot").Task(0).Placement.Relocation == nil {
		w.T.Error("the task is not wished elsewhere")
	}
}
