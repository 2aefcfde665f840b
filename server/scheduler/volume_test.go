package scheduler_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/view/viewtest"
	"github.com/twine/twine/structs"
)

// stack is a pool with the means to look at volumes, secrets and schedules.
type stack struct{ *pooltest.World }

func newStack(t *testing.T, machines ...string) stack {
	s := stack{pooltest.New(t)}
	s.Twice = true
	s.JoinAs("r/d/m/w/k", pooltest.Tunable, machines...)
	return s
}

func database(name string, count int) structs.Job {
	job := pooltest.Service(name, count, 1)
	job.Volumes = []structs.Volume{{Name: "data", Size: 60 * structs.GiB}}
	return job
}

func only(machine string) structs.CordonMachinesRequest {
	return structs.CordonMachinesRequest{MachineSelector: structs.MachineSelector{Names: []string{machine}}}
}

func (s stack) home(name string, index int) string { return s.Job(name).Task(index).Placement.Machine }

func (s stack) expectVolumes(want string, values ...any) {
	s.T.Helper()
	var got []string
	for member := range s.Shard.State().Entitlements() {
		for _, volume := range member.VolumesAfter("") {
			status := member.VolumeStatus(volume)
			got = append(got, fmt.Sprint(status.Index, " ", status.State, " ", status.Machine))
		}
	}
	if want = fmt.Sprintf(want, values...); strings.Join(got, ", ") != want {
		s.T.Fatalf("the volumes are %q, want %q: %s", got, want, s)
	}
}

func (s stack) mention(text, want string) {
	s.T.Helper()
	if !strings.Contains(text, want) {
		s.T.Fatalf("%q is not in %q", want, text)
	}
}

func (s stack) deleteVolumes(name string, request structs.DeleteVolumesRequest) error {
	defer s.Wait(5 * time.Second)
	return s.Shard.Try(fsm.Origin{}, &shard.DeleteVolumes{Job: pooltest.ID(name), Request: request}, nil)
}

func TestAVolumeOutlivesItsJobAndHoldsItsMachine(t *testing.T) {
	s := newStack(t, "a", "b")
	job := database("db", 3)
	s.Run(job)
	s.ExpectPlaced("db", 2)
	s.mention(viewtest.Status(s.World, "db").Waiting, "too little space for volumes")
	first, second := s.home("db", 0), s.home("db", 1)

	job.Count, job.Command = new(2), []string{"v2"}
	s.Run(job)
	s.Wait(time.Minute)
	s.expectVolumes("0 in_use %s, 1 in_use %s", first, second)
	s.mention(fmt.Sprint(s.deleteVolumes("db", structs.DeleteVolumesRequest{All: true})), "still needs its volume")

	s.Shard.Do(&shard.StopJob{Job: pooltest.ID("db"), Delete: true}, nil)
	s.Wait(time.Hour)
	s.expectVolumes("0 idle %s, 1 idle %s", first, second)

	// Not even an owner takes them from default.
	s.Apply(pooltest.Machines("shop", 1))
	s.Run(pooltest.Service("shop/web", 1, 1))
	s.Wait(time.Hour)
	s.ExpectPlaced("shop/web", 0)

	s.Run(database("db", 1))
	s.expectVolumes("0 in_use %s, 1 idle %s", first, second)
	if err := s.deleteVolumes("db", structs.DeleteVolumesRequest{Indexes: []int{1}}); err != nil {
		t.Fatal(err)
	}
	s.expectVolumes("0 in_use %s", first)
	s.ExpectPlaced("shop/web", 1)
}

func TestATaskWaitsForItsLostVolume(t *testing.T) {
	s := newStack(t, "a", "b")
	s.Run(database("db", 1))
	home := s.home("db", 0)

	s.Judge(home, true)
	s.Wait(24 * time.Hour)
	s.expectVolumes("0 unreachable %s", home)
	s.mention(viewtest.Status(s.World, "db").Tasks[0].Reason, "twine volume delete default/db -index 0 -force")
	removal := &root.RemoveMachines{Selector: only(home).MachineSelector}
	s.mention(fmt.Sprint(s.Root.Try(fsm.Origin{}, removal, nil)), "holds volumes")

	s.Shard.Do(&shard.StopJob{Job: pooltest.ID("db")}, nil)
	s.Settle()
	s.Run(database("db", 1))
	s.ExpectPlaced("db", 0)
	s.Judge(home, false)
	s.expectVolumes("0 in_use %s", home)

	s.Judge(home, true)
	if err := s.deleteVolumes("db", structs.DeleteVolumesRequest{All: true, Force: true}); err != nil {
		t.Fatal(err)
	}
	other := s.home("db", 0)
	s.expectVolumes("0 deleting %s, 0 in_use %s", home, other)
	s.Root.Do(removal, nil)
	s.Settle()
	s.expectVolumes("0 in_use %s", other)
	if s.Root.State().Machines.Get(home) != nil {
		t.Fatalf("%s was not removed", home)
	}
}

func TestDataThatCanBeRebuiltIsLeftBehindAndNotDeleted(t *testing.T) {
	s := newStack(t, "a", "b")
	job := database("db", 1)
	s.Run(job)
	home := s.home("db", 0)
	s.Judge(home, true)

	job.Volumes[0].Rebuildable = true
	s.Run(job)
	s.Judge(home, false)
	s.Wait(time.Hour)
	s.expectVolumes("0 abandoned %s, 0 in_use %s", home, s.home("db", 0))

	s.mention(fmt.Sprint(s.deleteVolumes("db", structs.DeleteVolumesRequest{Indexes: []int{0}, Force: true})), "-machine "+home)
	s.mention(fmt.Sprint(s.deleteVolumes("db", structs.DeleteVolumesRequest{Machine: home})), "<nil>")
	s.expectVolumes("0 in_use %s", s.home("db", 0))
}

func TestADrainNeverMovesAVolumesTask(t *testing.T) {
	s := newStack(t, "a", "b")
	job := database("db", 1)
	s.Run(job)
	home, placement := s.home("db", 0), s.Job("db").Task(0).Placement.ID

	s.Root.Do(&root.DrainMachines{Request: structs.DrainMachinesRequest{CordonMachinesRequest: only(home)}}, nil)
	s.Wait(24 * time.Hour)
	if task := s.Job("db").Task(0); task.Placement.ID != placement || task.Operation != nil {
		t.Fatalf("the task is %+v", task)
	}

	job.Command = []string{"v2"}
	s.Run(job)
	s.expectVolumes("0 in_use %s", home)
	s.mention(string(viewtest.Status(s.World, "db").Rollout.State), "complete")

	if err := s.deleteVolumes("db", structs.DeleteVolumesRequest{All: true, Force: true}); err != nil {
		t.Fatal(err)
	}
	if !s.Root.State().Machines.Get(home).Drained() || s.home("db", 0) == home {
		t.Fatalf("the drain is not over: %s", s)
	}
}

func TestMaintenanceStopsAVolumesTaskInPlace(t *testing.T) {
	s := newStack(t, "a", "b")
	s.Run(database("db", 1))
	home := s.home("db", 0)

	s.Root.Do(&root.ScheduleWindow{Request: structs.ScheduleMaintenanceRequest{
		CordonMachinesRequest: only(home),
		Start:                 s.Root.Now.Add(time.Hour), Duration: structs.Duration(time.Hour), Loses: structs.LosesPower,
	}}, nil)
	s.Wait(time.Hour + time.Minute)
	s.Judge(home, true)
	if !s.Job("db").Task(0).Parked() {
		t.Fatalf("the task is %+v", s.Job("db").Task(0))
	}

	s.Wait(30 * time.Minute)
	s.Judge(home, false)
	s.Wait(time.Hour)
	s.expectVolumes("0 in_use %s", home)
	s.mention(string(viewtest.Status(s.World, "db").Tasks[0].State), "running")
}

func TestAProfileChangesUnderVolumesOneMachineAtATime(t *testing.T) {
	s := newStack(t, "a", "b", "c")
	s.SwitchTime = 10 * time.Second
	s.ApplyProfile(pooltest.Tuned("tuned", "1"))
	shop := pooltest.Machines("shop", 3)
	shop.Profile = "tuned"
	s.Apply(shop)

	system := pooltest.Service("shop/logs", 1, 1)
	system.Type, system.Count = structs.JobSystem, nil
	s.Run(system)
	s.Run(database("shop/db", 3))
	s.Wait(time.Minute)
	before := []any{s.home("shop/db", 0), s.home("shop/db", 1), s.home("shop/db", 2)}

	least := 3
	s.Committed = func(*shard.Plan) { least = min(least, s.Job("shop/db").Tally.Healthy) }
	s.ApplyProfile(pooltest.Tuned("tuned", "2"))
	s.Wait(time.Hour)

	s.expectVolumes("0 in_use %s, 1 in_use %s, 2 in_use %s", before...)
	for machine := range s.Root.State().Machines.All() {
		if host := machine.Host(); host.Shape.Version != 2 || host.Underway() || machine.Unavailable.Any() || least != 2 {
			t.Fatalf("%s has %+v, and %d tasks were healthy at the least", machine.Name, host, least)
		}
	}
	s.ExpectPlaced("shop/logs", 3)
}

func TestAVolumesTaskPreemptsOnItsOwnMachine(t *testing.T) {
	s := newStack(t, "a")
	s.Run(database("db", 1))
	s.Shard.Do(&shard.StopJob{Job: pooltest.ID("db")}, nil)

	filler := pooltest.Service("filler", 1, 4)
	filler.Priority = new(10)
	s.Run(filler)
	s.JoinAs("r/d/m/w/k", pooltest.Tunable, "b")
	s.Run(database("db", 1))
	s.Wait(time.Minute)
	s.expectVolumes("0 in_use a")
	s.mention(s.home("filler", 0), "b")
}

func TestAVolumeThatCannotGrowHaltsTheRolloutAndStopsNothing(t *testing.T) {
	s := newStack(t, "a", "b")
	job := database("db", 1)
	s.Run(job)

	job.Volumes[0].Size = 90 * structs.GiB
	s.Run(job)
	s.mention(string(viewtest.Status(s.World, "db").Rollout.State), "complete")
	placement := s.Job("db").Task(0).Placement.ID

	job.Volumes[0].Size = 200 * structs.GiB
	s.Run(job)
	s.mention(viewtest.Status(s.World, "db").Rollout.Reason, "too little space for volumes")
	if s.Job("db").Task(0).Placement.ID != placement {
		t.Fatal("the task was stopped")
	}
}

func TestAVersionThatIsHeldBackMakesNoDataRebuildable(t *testing.T) {
	s := newStack(t, "a", "b")
	job := database("db", 1)
	s.Run(job)
	home := s.home("db", 0)

	job.Volumes[0].Rebuildable = true
	s.Run(withKey(job))
	s.Judge(home, true)
	s.Wait(time.Hour)
	s.expectVolumes("0 unreachable %s", home)
}

func TestAMachineWithVolumesIsNotInstalledAnew(t *testing.T) {
	s := newStack(t)
	able := func(facts *structs.Facts) { facts.Host.Can = map[string][]string{structs.SettingOSImage: {}} }
	s.JoinAs("r/d/m/w/k", able, "a")
	s.ApplyProfile(structs.Profile{Name: "imaged", HostSettings: structs.HostSettings{OSImage: "one"}})
	shop := pooltest.Machines("shop", 1)
	shop.Profile = "imaged"
	s.Apply(shop)
	s.Run(database("shop/db", 1))
	s.Wait(time.Minute)

	s.Apply(pooltest.Machines("shop", 1))
	s.Wait(time.Hour)
	s.mention(s.Root.State().Machines.Get("a").Host().Shape.Profile, "imaged")
	s.expectVolumes("0 in_use a")
}
