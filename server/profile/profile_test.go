package profile_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/fit"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/liveness"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/server/view/viewtest"
	"github.com/twine/twine/structs"
)

// tuned returns a pool of machines in which "team" has the profile "tuned", and a quota of them all.
func tuned(t *testing.T, machines ...string) *pooltest.World {
	w := pooltest.New(t)
	w.Twice = true
	w.JoinAs("east", pooltest.Tunable, machines...)
	w.ApplyProfile(pooltest.Tuned("tuned", "1"))
	w.Apply(team(len(machines), structs.Warm{}))
	return w
}

func team(machines int, warm structs.Warm) structs.Entitlement {
	spec := pooltest.Machines("team", machines)
	spec.Profile, spec.Warm = "tuned", warm
	return spec
}

// expectHosts compares each machine's value of the sysctl. A "~" marks a switch, "!" a failure and "*" a warm machine.
func expectHosts(w *pooltest.World, want string) {
	w.T.Helper()
	w.Settle()

	var all []string
	for machine := range w.Root.State().Machines.All() {
		host, text := machine.Host(), machine.Name+":"
		if host.Shape.Settings != nil {
			text += host.Shape.Settings.Sysctl["net.core.somaxconn"]
		}
		text += map[structs.HostState]string{structs.HostSwitching: "~", structs.HostFailed: "!"}[host.State]
		if host.WarmFor != "" {
			text += "*"
		}
		all = append(all, text)
	}
	if got := strings.Join(all, " "); got != want {
		w.T.Fatalf("\ngot  %s\nwant %s\n%s", got, want, w)
	}
}

func statusOf(w *pooltest.World) structs.ProfileStatus {
	return view.ProfileStatus(w.Root.State(), w.Root.State().Profile("tuned"))
}

func expectRollout(w *pooltest.World, state structs.RolloutState, reason string) {
	w.T.Helper()
	if got := statusOf(w).Rollout; got.State != state || !strings.Contains(got.Reason, reason) {
		w.T.Fatalf("got %+v: %s", got, w)
	}
}

func expectWaiting(w *pooltest.World, job, want string) {
	w.T.Helper()
	status := viewtest.Status(w, job)
	if !strings.Contains(status.Waiting+status.BlockedBy, want) {
		w.T.Fatalf("%s waits since %q, want %q", job, status.Waiting+status.BlockedBy, want)
	}
}

func failsWith(value string, machines string) func(string, fit.Shape) bool {
	return func(machine string, shape fit.Shape) bool {
		return strings.Contains(machines, machine) && shape.Settings != nil && shape.Settings.Sysctl["net.core.somaxconn"] == value
	}
}

func TestAMachineKeepsItsProfileUntilAnOwnerWantsAnother(t *testing.T) {
	w := tuned(t, "a")
	w.Run(pooltest.Service("team/db", 1, 4))
	expectHosts(w, "a:1")

	w.Scale("team/db", 0)
	w.Wait(time.Minute)
	w.Expect("a:")
	expectHosts(w, "a:1")

	w.Run(pooltest.Service("web", 1, 4))
	expectHosts(w, "a:")

	w.Scale("team/db", 1)
	w.Wait(time.Minute)
	w.Expect("a:team[db]")
	expectHosts(w, "a:1")
}

func TestEachEntitlementPrefersTheMachinesThatNeedNoSwitch(t *testing.T) {
	w := tuned(t)
	for _, name := range []string{"a", "b", "c", "d"} {
		w.JoinAs("east/dc/msb/row/"+name, func(facts *structs.Facts) {
			pooltest.Tunable(facts)
			facts.Labels = map[string]string{"name": name}
		}, name)
	}
	w.Apply(team(4, structs.Warm{}))

	db := pooltest.Service("team/db", 2, 4)
	db.Require = []string{"labels.name in ['a', 'c']"}
	w.Run(db)
	w.Scale("team/db", 0)
	w.Wait(time.Minute)

	w.Run(pooltest.Service("web", 2, 4))
	w.Expect("a: b:default?[web] c: d:default?[web]")
	w.Scale("web", 0)
	w.Wait(time.Minute)

	w.Run(pooltest.Service("team/api", 2, 4))
	w.Expect("a:team[api] b: c:team[api] d:")
}

func TestOnlyMachinesThatCanTakeTheProfileAreChosenOrRecalled(t *testing.T) {
	w := tuned(t)
	w.Join("east", "a", "b")
	w.Apply(team(2, structs.Warm{}))
	w.Run(pooltest.Service("web", 1, 4))

	w.Run(pooltest.Service("team/db", 1, 4))
	w.Wait(time.Hour)
	w.ExpectPlaced("web", 1)
	expectWaiting(w, "team/db", "2 machines cannot take profile tuned (sysctl cannot be changed")

	w.JoinAs("east", pooltest.Tunable, "c")
	expectHosts(w, "a: b: c:1")
}

func TestHugepagesComeOutOfMemoryAndAreAResource(t *testing.T) {
	w := tuned(t, "a")
	spec := pooltest.Tuned("tuned", "1")
	spec.Hugepages = structs.Hugepages{"2MiB": 4096}
	w.ApplyProfile(spec)

	greedy := pooltest.Service("team/greedy", 1, 1)
	greedy.Resources.Memory = 9 * structs.GiB
	w.Run(greedy)
	w.Expect("a:")

	paged := pooltest.Service("team/paged", 3, 1)
	paged.Resources.Hugepages = structs.Hugepages{"2MiB": 2048}
	w.Run(paged)
	w.Expect("a:team[paged paged]")
	expectWaiting(w, "team/paged", "too little hugepages-2mib (the task needs 2048, and at most 0 is free)")
}

func TestAFailedSwitchPicksAnotherMachineAndManyPauseTheProfile(t *testing.T) {
	w := tuned(t, "a", "b", "c", "d", "e", "f")
	w.SwitchFails = func(string, fit.Shape) bool { return len(statusOf(w).Failures) == 0 }
	w.Run(pooltest.Service("team/db", 1, 4))
	if status := statusOf(w); w.Job("team/db").Tally.Healthy != 1 || len(status.Failures) != 1 || status.Paused != "" {
		t.Fatalf("got %+v: %s", status, w)
	}

	w.SwitchFails = failsWith("1", "abcdef")
	w.Run(pooltest.Batch("team/report", 1, 4))
	w.Wait(time.Hour)
	if status := statusOf(w); len(status.Failures) != 4 || !strings.Contains(status.Paused, "3 machines in a row") {
		t.Fatalf("got %+v", status)
	}
	expectWaiting(w, "team/report", "paused")

	w.Run(pooltest.Service("web", 5, 4))
	w.ExpectPlaced("web", 5)

	w.SwitchFails = nil
	w.ApplyProfile(pooltest.Tuned("tuned", "1"))
	w.Wait(time.Minute)
	w.ExpectPlaced("team/report", 1)
}

func TestAChangeGoesToOneMachineFirstAndThenRackByRack(t *testing.T) {
	w := tuned(t)
	w.JoinAs("east/dc/msb/row/r1", pooltest.Tunable, "a", "b", "c")
	w.JoinAs("east/dc/msb/row/r2", pooltest.Tunable, "d", "e")
	w.Apply(team(5, structs.Warm{}))
	db := pooltest.Service("team/db", 5, 4)
	db.Disruption.MaxUnavailable.Number = 3
	w.Run(db)
	w.Wait(time.Minute)

	w.SwitchTime = time.Minute
	spec := pooltest.Tuned("tuned", "2")
	spec.Update.MaxUnavailable.Number = 3
	w.ApplyProfile(spec)
	expectHosts(w, "a:2~ b:1 c:1 d:1 e:1")

	w.SwitchTime = 0
	w.Slow["db"] = true
	w.Wait(time.Minute)
	w.Expect("a:team[db] b:team[db!] c:team[db!] d:team[db] e:team[db]")

	w.Slow["db"] = false
	w.Wait(time.Minute)
	expectHosts(w, "a:2 b:2 c:2 d:2 e:2")
	expectRollout(w, structs.RolloutComplete, "")
	w.Expect("a:team[db] b:team[db] c:team[db] d:team[db] e:team[db]")
}

func TestAChangeKeepsEveryBudgetAndSaysWhenItCannotGoOn(t *testing.T) {
	w := tuned(t, "a")
	w.Run(pooltest.Service("team/db", 2, 1))
	w.Run(pooltest.Service("team/api", 1, 1))
	w.Wait(time.Minute)

	w.ApplyProfile(pooltest.Tuned("tuned", "2"))
	w.Wait(time.Hour)
	if db, api := w.Job("team/db"), w.Job("team/api"); db.Tally.Healthy != 2 || api.Tally.Healthy != 1 {
		t.Fatalf("a task has stopped for a machine that cannot be emptied: %s", w)
	}
	expectWaiting(w, "team/api", "the budget of job team/db cannot spare")

	w.JoinAs("east", pooltest.Tunable, "b")
	w.Wait(time.Minute)
	w.Expect("a: b:team[api db db]")
	expectHosts(w, "a:2 b:2")
	expectRollout(w, structs.RolloutComplete, "")
}

func TestNoTaskStopsForAChangeAfterWhichItWouldNotFit(t *testing.T) {
	w := tuned(t, "a")
	greedy := pooltest.Service("team/greedy", 1, 1)
	greedy.Resources.Memory = 9 * structs.GiB
	w.Run(greedy)
	w.Wait(time.Minute)

	spec := pooltest.Tuned("tuned", "2")
	spec.Hugepages = structs.Hugepages{"2MiB": 4096}
	w.ApplyProfile(spec)
	w.Wait(time.Hour)
	w.Expect("a:team[greedy!]")
	expectWaiting(w, "team/greedy", "would have too little memory for the tasks there")

	spec.Hugepages = structs.Hugepages{"2MiB": 16}
	w.ApplyProfile(spec)
	w.Wait(time.Minute)
	w.Expect("a:team[greedy]")
	expectHosts(w, "a:2")
}

func TestAChangeThatFailsHaltsAndItsMachineServesTheOldVersion(t *testing.T) {
	w := tuned(t, "a", "b", "c")
	w.Run(pooltest.Service("team/db", 3, 4))
	w.Wait(time.Minute)

	w.SwitchFails = failsWith("2", "b")
	w.ApplyProfile(pooltest.Tuned("tuned", "2"))
	w.Wait(time.Hour)
	expectHosts(w, "a:2 b:1 c:1")
	expectRollout(w, structs.RolloutHalted, "machine b failed: the value is refused")
	if w.Job("team/db").Tally.Healthy != 3 {
		t.Errorf("got %s", w)
	}

	kept := w.Job("team/db").Tally
	w.Root.Do(&root.RevertProfile{Name: "tuned"}, nil)
	w.Wait(time.Hour)
	expectHosts(w, "a:1 b:1 c:1")
	expectRollout(w, structs.RolloutComplete, "")
	if serial := w.Root.State().Machines.Get("c").Host().Serial; serial != 1 || w.Job("team/db").Tally != kept {
		t.Errorf("machine c has switched %d times: %s", serial, w)
	}
}

func TestAVersionThatAMachineCannotTakeLeavesItsTasksAlone(t *testing.T) {
	w := tuned(t, "a")
	w.Run(pooltest.Service("team/db", 1, 4))

	spec := pooltest.Tuned("tuned", "2")
	spec.Kernel = "6.12"
	w.ApplyProfile(spec)
	w.Expect("a:team[db]")
	expectRollout(w, structs.RolloutHalted, "machine a cannot take it: kernel")
}

func TestAMachineThatStaysAwayAfterItsRebootHaltsTheChange(t *testing.T) {
	w := tuned(t, "a", "b")
	w.Run(pooltest.Service("team/db", 2, 4))
	w.Wait(time.Minute)

	w.SwitchTime = time.Hour
	w.ApplyProfile(pooltest.Tuned("tuned", "2"))
	w.Root.Do(&root.ReportHost{Machine: "a", Status: structs.HostStatus{Serial: 2, State: structs.HostRebooting}}, nil)
	w.Judge("a", true)
	w.Wait(time.Minute)
	expectHosts(w, "a:2! b:1")
	expectRollout(w, structs.RolloutHalted, "did not come back")
}

func TestAnEntitlementThatDropsItsProfileFreesItForDeletion(t *testing.T) {
	w := tuned(t, "a", "b")
	w.Run(pooltest.Service("team/db", 2, 4))
	w.Scale("team/db", 1)
	w.Wait(time.Minute)

	remove := func() error { return w.Root.Try(fsm.Origin{}, &root.DeleteProfile{Name: "tuned"}, nil) }
	if err := remove(); structs.CodeOf(err) != structs.CodeConflict {
		t.Fatalf("got %v", err)
	}

	w.Apply(pooltest.Machines("team", 2))
	w.Wait(time.Minute)
	if err := remove(); err != nil {
		t.Fatal(err)
	}
	expectHosts(w, "a: b:")
	w.ExpectPlaced("team/db", 1)
}

func TestAMachineThatCannotGoBackServesNobodyUntilItIsUndrained(t *testing.T) {
	w := tuned(t, "a")
	w.Run(pooltest.Service("team/db", 1, 4))
	w.Scale("team/db", 0)

	w.SwitchFails = func(_ string, shape fit.Shape) bool { return shape.Profile == "" }
	w.Run(pooltest.Service("web", 1, 4))
	w.Scale("team/db", 1)
	w.Wait(time.Hour)
	w.Expect("a:")

	w.SwitchFails = nil
	w.Root.Do(&root.UndrainMachines{Selector: structs.MachineSelector{Names: []string{"a"}}}, nil)
	w.Wait(time.Minute)
	w.Expect("a:team[db]")
}

func TestWarmMachinesAreReplacedAsTheyAreTakenAndGoToOthersLast(t *testing.T) {
	w := tuned(t, "a", "b", "c", "d")
	w.Apply(team(2, structs.Warm{Machines: 1}))
	expectHosts(w, "a:1* b: c: d:")

	w.SwitchTime = time.Minute
	w.Run(pooltest.Service("team/db", 1, 4))
	if expectHosts(w, "a:1 b:1~* c: d:"); w.Job("team/db").Tally.Healthy != 1 {
		t.Error("the task waits on a warm machine")
	}

	w.Run(pooltest.Service("web", 2, 4))
	w.Expect("a:team[db] b: c:default?[web] d:default?[web]")
	w.Scale("web", 3)
	expectHosts(w, "a:1 b:~ c: d:")
}

func TestADriftIsAnnouncedOnce(t *testing.T) {
	w := tuned(t, "a")
	w.Run(pooltest.Service("team/db", 1, 4))
	drifted := structs.HostStatus{Serial: 1, State: structs.HostDone, Drifts: 1, Drift: "it was 5"}
	for range 2 {
		w.Root.Do(&root.ReportHost{Machine: "a", Status: drifted}, nil)
	}
	expectOnce(w, "machine.drifted", "machine.switched")
}

func expectOnce(w *pooltest.World, types ...string) {
	w.T.Helper()
	counts := map[string]int{}
	for _, event := range w.Root.State().Events.After(0) {
		counts[event.Type]++
	}
	if slices.ContainsFunc(types, func(name string) bool { return counts[name] != 1 }) {
		w.T.Errorf("got the events %v, want one each of %v", counts, types)
	}
}

func TestAnUnsoundMachineCanBeUndrainedAfterItsProfileIsDeleted(t *testing.T) {
	w := tuned(t, "a")
	w.Apply(team(1, structs.Warm{Machines: 1}))
	w.Root.Do(&root.ReportHost{Machine: "a", Status: structs.HostStatus{Serial: 1, State: structs.HostFailed, Unsound: true}}, nil)
	w.Apply(pooltest.Machines("team", 1))
	w.Root.Do(&root.DeleteProfile{Name: "tuned"}, nil)
	w.Run(pooltest.Service("team/db", 1, 4))
	w.Expect("a:")

	w.Root.Do(&root.UndrainMachines{Selector: structs.MachineSelector{Names: []string{"a"}}}, nil)
	w.Wait(time.Minute)
	w.Expect("a:team[db]")
	expectHosts(w, "a:")
}

func TestARebootAfterTheSwitchIsWaitedForAndIsNoSecondSwitch(t *testing.T) {
	w := tuned(t, "a")
	w.Run(pooltest.Service("team/db", 1, 4))

	for _, state := range []structs.HostState{structs.HostRebooting, structs.HostRebooting, structs.HostDone} {
		w.Root.Do(&root.ReportHost{Machine: "a", Status: structs.HostStatus{Serial: 1, State: state}}, nil)
		restarting := liveness.Standing{ID: "a", Restarting: true}
		if got := liveness.WithRoot(restarting, w.Root.State()); got.Rebooting != (state == structs.HostRebooting) {
			t.Errorf("after %s it stands as %+v", state, got)
		}
	}
	expectOnce(w, "machine.rebooting", "machine.switched")
}

func TestWarmMachinesWaitUntilANewVersionIsProven(t *testing.T) {
	w := tuned(t, "a", "b", "c", "d")
	w.Run(pooltest.Batch("team/report", 1, 4))
	w.Apply(team(4, structs.Warm{Machines: 3}))
	expectHosts(w, "a:1 b:1* c:1* d:1*")

	w.ApplyProfile(pooltest.Tuned("tuned", "2"))
	expectHosts(w, "a:1 b:1* c:1* d:1*")

	w.Scale("team/report", 0)
	w.Wait(time.Minute)
	expectHosts(w, "a:2 b:2* c:2* d:2*")
}
