package scheduler_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/server/view/viewtest"
	"github.com/twine/twine/structs"
)

const (
	rack1, rack2 = "r/d/m/w/k1", "r/d/m/w/k2"
	watt         = structs.Watt
)

// newGrid has machines that idle at 60 W: a and b in rack1, and the others in rack2.
func newGrid(t *testing.T, others ...string) stack {
	s := newStack(t)
	rated := func(facts *structs.Facts) { facts.Power = structs.PowerRange{Idle: 60 * watt, Peak: 300 * watt} }
	s.JoinAs(rack1, rated, "a", "b")
	s.JoinAs(rack2, rated, others...)
	return s
}

func drawing(name string, count int, watts structs.Watts) structs.Job {
	job := pooltest.Service(name, count, 1)
	job.Resources.CPU, job.Resources.Power = structs.Core/10, watts*watt
	return job
}

func (s stack) limit(path string, watts structs.Watts, overcommit float64) {
	s.Root.Do(&root.ApplyPower{Domains: []structs.PowerDomain{{Path: path, Limit: watts * watt, Overcommit: overcommit}}}, nil)
	s.Wait(5 * time.Second)
}

func (s stack) expectReserved(path string, want structs.Watts) {
	s.T.Helper()
	if got := s.Root.State().PowerBooks().Reserved(path); got != want*watt {
		s.T.Fatalf("%s has reserved %s, want %d W: %s", path, got, want, s)
	}
}

func (s stack) wish(name string, index int, wish shard.Relocation) {
	id := pooltest.ID(name)
	task := shard.Relocating{
		Task: structs.TaskID{Entitlement: id.Entitlement, Job: id.Name, Index: index}, Placement: s.Job(name).Task(index).Placement.ID,
		Relocation: wish,
	}
	s.Shard.Do(&shard.Relocate{Tasks: []shard.Relocating{task}, Lasts: structs.Duration(time.Minute)}, nil)
}

func TestEveryLevelsLimitHoldsTasksBack(t *testing.T) {
	s := newGrid(t)
	s.limit(rack1, 250, 0)
	s.Run(drawing("web", 6, 40))
	s.ExpectPlaced("web", 3)
	s.mention(viewtest.Status(s.World, "web").Waiting,
		"power domain r/d/m/w/k1, which has too little power left (240W of 250W is reserved, 120W of that")

	s.limit("r/d", 300, 0)
	s.limit(rack1, 250, 2)
	s.ExpectPlaced("web", 4)
	s.mention(viewtest.Status(s.World, "web").Waiting, "power domain r/d,")

	s.Root.Do(&root.ApplyPower{Remove: []string{"r/d"}}, nil)
	s.Settle()
	s.ExpectPlaced("web", 6)
	s.expectReserved(rack1, 360)
}

func TestWattsPassFromOneEntitlementToAnother(t *testing.T) {
	s := newGrid(t)
	s.Apply(pooltest.Machines("one", 1), pooltest.Machines("two", 1))
	s.Run(drawing("one/web", 3, 40))

	// The limit finds the tasks running.
	s.limit(rack1, 250, 0)
	s.expectReserved(rack1, 240)
	s.Run(drawing("two/web", 2, 40))
	s.ExpectPlaced("two/web", 0)

	s.Scale("one/web", 1)
	s.Wait(10 * time.Second)
	s.ExpectPlaced("two/web", 2)
	s.expectReserved(rack1, 240)
}

func TestAFullDomainStillRollsAJobAndYieldsToPriority(t *testing.T) {
	s := newGrid(t)
	s.limit(rack1, 240, 0)
	job := drawing("web", 3, 40)
	s.Run(job)

	job.Command = []string{"v2"}
	s.Run(job)
	s.Wait(time.Minute)
	s.mention(string(viewtest.Status(s.World, "web").Rollout.State), "complete")

	urgent := drawing("urgent", 1, 40)
	urgent.Priority = new(90)
	s.Run(urgent)
	s.Wait(time.Minute)
	s.ExpectPlaced("urgent", 1)
	s.ExpectPlaced("web", 2)
}

func TestAnUpdateStopsOnlyTheTasksWhoseGrowthHasWatts(t *testing.T) {
	s := newGrid(t)
	s.limit(rack1, 300, 0)
	job := drawing("web", 4, 40)
	job.Disruption.MaxUnavailable = structs.Budget{Number: 4}
	s.Run(job)
	s.Wait(time.Minute)

	job.Resources.Power = 60 * watt
	s.Run(job)
	s.Wait(time.Minute)
	s.ExpectPlaced("web", 4)
	s.expectReserved(rack1, 300)
}

func TestALostMachineKeepsItsWattsUntilItIsRemoved(t *testing.T) {
	s := newGrid(t)
	s.limit(rack1, 200, 0)
	s.Run(drawing("web", 2, 40))
	lost := s.home("web", 0)

	s.Judge(lost, true)
	s.Wait(time.Minute)
	if home := s.home("web", 0); home != lost {
		t.Fatalf("the task has gone to %s", home)
	}

	s.Root.Do(&root.RemoveMachines{Selector: named(lost)}, nil)
	s.Wait(time.Minute)
	s.ExpectPlaced("web", 2)
	s.expectReserved(rack1, 140)
}

func TestATaskThatStatesNothingIsEstimatedByItsMachine(t *testing.T) {
	s := newGrid(t)
	s.limit(rack1, 1000, 0)
	s.Run(pooltest.Service("web", 1, 1))
	s.expectReserved(rack1, 120+240/4)
}

func TestAQuotaInWatts(t *testing.T) {
	s := newGrid(t)
	s.Apply(structs.Entitlement{Name: "shop", Quotas: []structs.Quota{{Power: new(100 * watt)}}})
	s.Run(drawing("shop/web", 3, 40))
	s.ExpectPlaced("shop/web", 2)
	s.mention(viewtest.Status(s.World, "shop/web").Waiting, "(power 100W), of which 80W is used")
}

func TestAWishMovesATaskOnlyWhereItHasRoom(t *testing.T) {
	s := newGrid(t, "c")
	s.limit(rack2, 70, 0)
	job := drawing("web", 1, 40)
	s.Run(job)
	s.Wait(10 * time.Second)
	placement := s.Job("web").Task(0).Placement.ID

	s.wish("web", 0, shard.Relocation{Cause: structs.CauseRebalance, To: "c"})
	s.Wait(10 * time.Second)
	s.mention(viewtest.Status(s.World, "web").Tasks[0].Operation.BlockedBy, "has no room now")
	if s.Wait(time.Minute); s.Job("web").Task(0).Placement.ID != placement || s.Job("web").Task(0).Operation != nil {
		t.Fatalf("the wish has not lapsed: %+v", s.Job("web").Task(0))
	}

	s.limit(rack2, 100, 0)
	s.wish("web", 0, shard.Relocation{Cause: structs.CausePower, OutOf: rack1})
	s.Wait(10 * time.Second)
	s.mention(fmt.Sprint(s.home("web", 0), " ", s.Job("web").Task(0).Last.Cause), "c power")
}

func TestAnOverloadStopsTasksPastTheirBudgetAndKeepsThemOut(t *testing.T) {
	s := newGrid(t)
	s.Run(drawing("web", 2, 40))
	s.Wait(10 * time.Second)
	for index := range 2 {
		s.wish("web", index, shard.Relocation{Cause: structs.CauseOverload, OutOf: rack1})
	}

	s.Wait(5 * time.Second)
	s.ExpectPlaced("web", 1)
	s.Wait(10 * time.Second)
	s.ExpectPlaced("web", 0)
	s.mention(viewtest.Status(s.World, "web").Tasks[0].Reason, "was over its limit")
	explanation, _ := view.JobExplanation(s.Root.State(), s.Shard.State().Entitlement("default"), s.Job("web"), nil)
	s.mention(explanation.Note, "power domain r/d/m/w/k1 was over its limit")
	s.Wait(time.Minute)
	s.ExpectPlaced("web", 2)
}
