package delegation_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/delegation"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/server/view/viewtest"
	"github.com/twine/twine/structs"
)

// instance is a registered scheduler, with a server's part in its commits.
type instance struct {
	*pooltest.World
	id    structs.SchedulerID
	fence uint64
	role  structs.Role
}

func newWorld(t *testing.T, machines ...string) *pooltest.World {
	w := pooltest.New(t)
	w.Join("east/dc1", machines...)
	return w
}

func register(w *pooltest.World, name string) *instance {
	w.T.Helper()
	id := structs.SchedulerID(pooltest.ID(name))

	var registration structs.Registration
	w.Shard.Do(&shard.RegisterScheduler{Scheduler: id,
		Request: structs.RegisterSchedulerRequest{Instance: "i", Lease: structs.DefaultSchedulerLease}},
		&registration)
	w.Settle()
	return &instance{World: w, id: id, fence: registration.Fence}
}

func (i *instance) resign() {
	i.Shard.Do(&shard.EndScheduler{Scheduler: i.id, Fence: i.fence}, nil)
	i.Settle()
}

func own(job structs.Job) structs.Job {
	job.Scheduler = &structs.JobScheduler{Name: "own"}
	return job
}

func ranked(job structs.Job, priority int) structs.Job {
	job.Priority = &priority
	return job
}

func on(job string, index int, machine string, victims ...structs.Victim) structs.Choice {
	return structs.Choice{Job: job, Index: index, Machine: machine, Preempt: victims}
}

func (i *instance) victim(job string, index int) structs.Victim {
	id := pooltest.ID(job)
	task := structs.TaskID{Entitlement: id.Entitlement, Job: id.Name, Index: index}
	return structs.Victim{TaskID: task, Placement: i.Job(job).Task(index).Placement.ID}
}

// prepare returns a request's command, once root has granted what that needs.
func (i *instance) prepare(request structs.CommitPlacementsRequest) *shard.CommitChoices {
	request.Fence = i.fence
	member := i.Shard.State().Entitlement(i.id.Entitlement)
	commit := delegation.Commit{Pool: i.Root.State(), Member: member, Scheduler: i.id.Name, Role: i.role, Request: &request, Now: i.Shard.Now}

	command, claim := commit.Prepare()
	if claim.Steps() > 0 {
		i.Root.Do(&root.ClaimMachines{Claims: []root.Claim{claim}}, nil)
		i.Settle()
	}
	return command
}

// expect commits a command, and compares the reasons of its conflicts.
func (i *instance) expect(command *shard.CommitChoices, reasons string) (result structs.CommitPlacementsResponse) {
	i.T.Helper()
	i.Shard.Do(command, &result)
	i.Settle()

	var got []string
	for _, conflict := range result.Conflicts {
		got = append(got, string(conflict.Cause))
	}
	if strings.Join(got, " ") != reasons || result.Placed+result.Reserved+len(got) != len(command.Choices) {
		i.T.Fatalf("got %+v, want the conflicts %q: %s", result, reasons, i.World)
	}
	return result
}

func (i *instance) commit(reasons string, choices ...structs.Choice) structs.CommitPlacementsResponse {
	i.T.Helper()
	return i.expect(i.prepare(structs.CommitPlacementsRequest{Placements: choices}), reasons)
}

func explain(w *pooltest.World, name, phrase string) {
	w.T.Helper()
	member, job := w.Shard.State().Job(pooltest.ID(name))
	explanation, _ := view.JobExplanation(w.Root.State(), member, job, nil)
	status := viewtest.Status(w, name)

	if !strings.Contains(explanation.Note, phrase) || !strings.Contains(status.Waiting, phrase) {
		w.T.Fatalf("the note is %q and the status says %q, want %q", explanation.Note, status.Waiting, phrase)
	}
}

func TestOnlyItsSchedulerPlacesAJobAndTakesFreeMachinesForIt(t *testing.T) {
	w := newWorld(t, "m1", "m2")
	w.Run(own(pooltest.Service("web", 2, 3)))
	explain(w, "web", "scheduler own is awaited, which has never registered")

	i := register(w, "own")
	w.Wait(time.Minute)
	w.Expect("m1: m2:")
	explain(w, "web", "whose instance i is active")

	register(w, "other").commit("task", on("web", 0, "m1"))
	i.commit("room task machine task", on("web", 0, "m2"), on("web", 1, "m2"), on("web", 2, "m1"), on("web", 1, "m9"), on("db", 0, "m1"))
	w.Expect("m1: m2:default?[web]")
	i.commit("task", on("web", 0, "m1"), on("web", 1, "m1"))
	w.Expect("m1:default?[web] m2:default?[web]")
}

func TestOfTwoSchedulersThatChoseTheSameRoomTheLaterHasAConflict(t *testing.T) {
	w := newWorld(t, "m1", "m2")
	theirs := own(pooltest.Service("db", 2, 3))
	theirs.Scheduler.Name = "other"
	w.Run(own(pooltest.Service("web", 1, 3)))
	w.Run(theirs)

	first, second := register(w, "own"), register(w, "other")
	both := []structs.Choice{on("db", 0, "m2"), on("db", 1, "m1")}
	whole := second.prepare(structs.CommitPlacementsRequest{Placements: both, AllOrNone: true})
	inPart := second.prepare(structs.CommitPlacementsRequest{Placements: both})
	first.commit("", on("web", 0, "m1"))

	second.expect(whole, "together room")
	w.ExpectPlaced("db", 0)
	second.expect(inPart, "room")
	w.Expect("m1:default?[web] m2:default?[db]")
}

func TestAGangIsPlacedWholeAndAFailedOneLeavesItsRoomToOthers(t *testing.T) {
	w := newWorld(t, "m1", "m2")
	gang := own(pooltest.Batch("gang", 2, 3))
	gang.Gang = true
	w.Run(gang)
	w.Run(own(pooltest.Service("web", 1, 1)))

	i := register(w, "own")
	i.commit("together", on("gang", 0, "m1"))
	i.commit("together room", on("gang", 0, "m1"), on("gang", 1, "m1"), on("web", 0, "m1"))
	i.commit("", on("gang", 0, "m1"), on("gang", 1, "m2"))
}

func TestQuotasRulesAndPermissionsBind(t *testing.T) {
	w := newWorld(t, "m1", "m2", "m3")
	team := pooltest.Machines("team", 1)
	team.Quotas[0].CPU = new(2 * structs.Core)
	w.Apply(team)

	web := own(pooltest.Service("team/web", 4, 1))
	web.Require = []string{"name != 'm3'"}
	w.Run(web)

	i := register(w, "team/own")
	i.role = structs.RoleDeployer // The entitlement does not let it run commands on the host.
	i.commit("forbidden", on("web", 0, "m1"))

	i.role = ""
	i.commit("require quota", on("web", 0, "m3"), on("web", 1, "m1"), on("web", 2, "m2"))
	late := i.prepare(structs.CommitPlacementsRequest{Placements: []structs.Choice{on("web", 3, "m1")}})
	i.commit("", on("web", 0, "m1"))
	i.expect(late, "quota")

	web.Borrow = true
	w.Run(web)
	i.commit("", on("web", 2, "m2"))
	w.Expect("m1:team[web web] m2:team?[web?] m3:")
}

func TestAPowerLimitBinds(t *testing.T) {
	w := pooltest.New(t)
	w.JoinAs("east/dc1", func(f *structs.Facts) {
		f.Power = structs.PowerRange{Idle: 10 * structs.Watt, Peak: 200 * structs.Watt}
	}, "m1", "m2")
	w.Root.Do(&root.ApplyPower{Domains: []structs.PowerDomain{{Path: "east/dc1", Limit: 130 * structs.Watt}}}, nil)

	web := own(pooltest.Service("web", 3, 1))
	web.Resources.Power = 50 * structs.Watt
	w.Run(web)
	register(w, "own").commit("power", on("web", 0, "m1"), on("web", 1, "m2"), on("web", 2, "m1"))
}

func TestAPreemptionPassesTheGateAndKeepsItsRoom(t *testing.T) {
	w := newWorld(t, "m1")
	w.Run(ranked(own(pooltest.Service("low", 2, 2)), 10))
	w.Run(ranked(own(pooltest.Service("high", 1, 4)), 90))
	w.Run(ranked(own(pooltest.Service("peer", 1, 2)), 10))

	i := register(w, "own")
	i.commit("", on("low", 0, "m1"), on("low", 1, "m1"))
	w.Wait(time.Minute)
	w.Expect("m1:default?[low low]")

	i.commit("priority room", on("peer", 0, "m1", i.victim("low", 0)), on("high", 0, "m1", i.victim("low", 0)))
	if result := i.commit("", on("high", 0, "m1", i.victim("low", 0), i.victim("low", 1))); result.Reserved != 1 {
		t.Fatalf("got %+v", result)
	}

	// The budget lets one go, and holds the other until the deadline. Nobody gets the half that is free meanwhile.
	w.Elect()
	w.Run(ranked(pooltest.Service("builtin", 1, 1), 5))
	w.Expect("m1:default?[low!]")
	i.commit("reserved task", on("peer", 0, "m1"), on("high", 0, "m1"))

	w.Wait(11 * time.Minute)
	w.Expect("m1:default?[high]")
	if left := w.Shard.State().Entitlement("default").Reservations; len(left) > 0 {
		t.Fatalf("%+v are left", left)
	}
}

func TestACeilingLowersWhatASchedulerMayPreempt(t *testing.T) {
	w := newWorld(t, "m1")
	team := pooltest.Machines("team", 1)
	w.Apply(team)
	w.Run(ranked(pooltest.Service("team/low", 1, 4), 30))
	w.Run(ranked(own(pooltest.Service("team/high", 1, 4)), 90))

	team.MaxPriority = new(30)
	w.Apply(team)
	i := register(w, "team/own")
	i.commit("priority", on("high", 0, "m1", i.victim("team/low", 0)))
}

func TestVictimsAreSparedOnceTheirReservationFalls(t *testing.T) {
	w := newWorld(t, "m1")
	w.Run(ranked(pooltest.Service("low", 2, 2), 10))
	w.Run(ranked(own(pooltest.Service("high", 1, 4)), 90))

	i := register(w, "own")
	i.commit("", on("high", 0, "m1", i.victim("low", 0), i.victim("low", 1)))
	w.Scale("high", 0)
	w.Expect("m1:default?[low low]")
}

func TestAMachineThatTheAllocatorIsClearingIsRefused(t *testing.T) {
	w := newWorld(t, "m1")
	w.Run(ranked(own(pooltest.Service("low", 2, 2)), 10))
	i := register(w, "own")
	i.commit("", on("low", 0, "m1"), on("low", 1, "m1"))

	w.Wait(time.Minute)
	w.Run(ranked(pooltest.Service("high", 1, 4), 90))
	w.Expect("m1:default?[low!]")

	gone := slices.IndexFunc([]int{0, 1}, func(index int) bool { return !w.Job("low").Task(index).Placed() })
	i.commit("reserved", on("low", gone, "m1"))
}

func TestAPromiseIsKeptByARecall(t *testing.T) {
	w := newWorld(t, "m1")
	w.Run(pooltest.Service("squatter", 1, 4))
	w.Apply(pooltest.Machines("team", 1))
	w.Run(own(pooltest.Service("team/web", 1, 4)))
	w.Expect("m1:default?[squatter]")

	i := register(w, "team/own")
	w.Wait(20 * time.Second)
	w.Expect("m1:team[]")
	i.commit("", on("web", 0, "m1"))
}

func TestWhileItsSchedulerIsAwayNoTaskIsStoppedUntilTheFallback(t *testing.T) {
	w := newWorld(t, "m1")
	web := own(pooltest.Service("web", 1, 1))
	web.Scheduler.Fallback = structs.BuiltInScheduler
	w.Run(web)

	i := register(w, "own")
	i.commit("", on("web", 0, "m1"))
	w.Wait(time.Hour)
	i.resign()

	web.Command, web.Count = []string{"v2"}, new(2)
	w.Run(web)
	w.Expect("m1:default?[web!]")
	explain(w, "web", "built-in takes over at")

	w.Wait(2 * time.Minute)
	w.Expect("m1:default?[web web]")

	register(w, "own")
	w.Scale("web", 3)
	w.ExpectPlaced("web", 2)
}

func TestAFallbackMayBeAnotherApplicationScheduler(t *testing.T) {
	w := newWorld(t, "m1")
	web := own(pooltest.Service("web", 1, 1))
	web.Scheduler.Fallback = "spare"
	w.Run(web)

	spare := register(w, "spare")
	spare.commit("task", on("web", 0, "m1"))
	w.Wait(time.Minute)
	explain(w, "web", "scheduler spare is awaited in place of own")
	spare.commit("", on("web", 0, "m1"))
}

func TestATaskGoesBackToItsVolumeWithoutItsScheduler(t *testing.T) {
	w := newWorld(t, "m1", "m2")
	db := own(pooltest.Service("db", 1, 1))
	db.Volumes = []structs.Volume{{Name: "data"}}
	w.Run(db)

	i := register(w, "own")
	i.commit("", on("db", 0, "m2"))
	i.resign()

	db.Command = []string{"v2"}
	w.Run(db)
	if w.Expect("m1: m2:default?[db]"); w.Job("db").Task(0).Version != 2 {
		t.Fatal("the task was not updated")
	}
}

func TestOneInstanceIsActiveUntilItsLeaseEndsAndIsThenFenced(t *testing.T) {
	w := newWorld(t, "m1")
	w.Run(own(pooltest.Service("web", 1, 1)))
	first, lease := register(w, "own"), structs.DefaultSchedulerLease.Std()
	late := first.prepare(structs.CommitPlacementsRequest{Placements: []structs.Choice{on("web", 0, "m1")}})

	refused := func(command shard.Command) {
		t.Helper()
		if err := w.Shard.Try(fsm.Origin{}, command, nil); structs.CodeOf(err) != structs.CodeConflict {
			t.Fatalf("%s got %v", command.Kind(), err)
		}
	}
	var watchdog delegation.Watchdog
	after := func(passed time.Duration) *shard.EndScheduler {
		w.Shard.Pass(passed)
		lapse, _ := watchdog.Next(w.Shard.State(), w.Shard.Now)
		return lapse
	}

	if after(time.Hour) != nil || after(lease-1) != nil {
		t.Fatal("a new leader does not wait a whole lease")
	}
	overtaken := after(1)
	w.Shard.Do(&shard.RenewScheduler{Scheduler: first.id, Fence: first.fence}, nil)
	w.Shard.Do(overtaken, nil)
	refused(&shard.RegisterScheduler{Scheduler: first.id})

	after(0)
	w.Shard.Do(after(lease), nil)
	second := register(w, "own")
	refused(late)
	refused(&shard.RenewScheduler{Scheduler: first.id, Fence: first.fence})

	first.resign()
	second.commit("", on("web", 0, "m1"))
}

func TestSchedulersAreBounded(t *testing.T) {
	w := newWorld(t)
	var last *instance
	for number := range structs.MaxSchedulers {
		last = register(w, fmt.Sprint("s", number))
	}

	another := &shard.RegisterScheduler{Scheduler: structs.SchedulerID{Entitlement: "default", Name: "another"}}
	if err := w.Shard.Try(fsm.Origin{}, another, nil); structs.CodeOf(err) != structs.CodeTooLarge {
		t.Fatalf("got %v", err)
	}

	last.resign()
	w.Shard.Do(another, nil)
	if kept := len(w.Shard.State().Entitlement("default").Schedulers); kept != structs.MaxSchedulers {
		t.Fatalf("%d records are kept", kept)
	}
}
