package handoff_test

import (
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/handoff"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

func TestNewFactsReachTheShardAndOldCopiesChangeNothing(t *testing.T) {
	w := pooltest.New(t)
	w.Join("east", "a")
	w.Run(pooltest.Service("web", 1, 1))
	old := w.Root.State().Machines.Get("a")

	moved := broker.Description{Name: "a", Address: "10.0.0.9", Facts: *old.Facts}
	w.Root.Do(&root.RegisterMachine{ID: "a", Revision: old.Revision, Description: moved}, nil)
	w.Settle()

	w.Shard.Do(&shard.Adopt{AsOf: w.Root.State().Sequence, Entitlement: "default", Grants: []shard.Grant{handoff.GrantOf(old)}}, nil)
	if _, a := w.Shard.State().Machine("a"); a.Address != moved.Address {
		t.Errorf("the shard has %+v", a)
	}
}

func TestALeaderWhoseRootLagsCannotBringBackAReleasedMachine(t *testing.T) {
	w := pooltest.New(t)
	w.Join("east", "a")
	w.Run(pooltest.Service("web", 1, 1))
	lagging := w.Root.State()

	w.Scale("web", 0)
	w.Wait(time.Minute)
	w.Expect("a:")

	steward := handoff.NewSteward(root.FirstShard)
	steward.Notice(lagging, w.Shard.State(), fsm.Changes{Everything: true}, fsm.Changes{Everything: true})
	if step, owed := steward.Next(lagging, w.Shard.State(), true); !step.None() || !owed {
		t.Errorf("got %+v, and it looks again: %t", step, owed)
	}

	grant := handoff.GrantOf(lagging.Machines.Get("a"))
	w.Shard.Do(&shard.Adopt{AsOf: lagging.Sequence, Entitlement: "default", Grants: []shard.Grant{grant}}, nil)
	w.Expect("a:")
}

func TestAMachineIsReleasedWithTheShardsVerdict(t *testing.T) {
	w := pooltest.New(t)
	w.Join("east", "a")
	w.Run(pooltest.Service("web", 1, 1))
	w.Scale("web", 0)
	w.Judge("a", true)
	w.Wait(time.Minute)

	w.Scale("web", 1)
	if w.Expect("a:"); !w.Root.State().Machines.Get("a").Down() {
		t.Error("root takes the machine to be up")
	}
}

func TestMachinesThatCameWithinAQuotaOfCoresStayWhateverTheirSizes(t *testing.T) {
	w := pooltest.New(t)
	w.Apply(pooltest.Cores("team", 8))
	w.Join("east", "a")
	w.Run(pooltest.Service("team/one", 1, 4))
	w.JoinAs("east", func(facts *structs.Facts) { facts.Capacity.CPU = 64 * structs.Core }, "b")
	w.Run(pooltest.Service("team/two", 2, 1))
	w.Expect("a:team[one] b:team[two two]")

	w.Apply(pooltest.Cores("team", 3))
	w.Wait(time.Minute)
	w.Expect("a: b:team[two two]")
}

func TestAnEntitlementIsDeletedOnceEmptyAndCanBeMadeAgain(t *testing.T) {
	w := pooltest.New(t)
	w.Join("east", "a")
	w.Apply(pooltest.Machines("org", 1), structs.Entitlement{Name: "team", Parent: "org"})
	w.Run(pooltest.Service("team/web", 1, 1))

	closing := func(name string) error {
		return w.Shard.Try(fsm.Origin{}, &shard.CloseEntitlement{Entitlement: name}, nil)
	}
	for _, name := range []string{"team", "org", "default"} {
		if err := closing(name); structs.CodeOf(err) != structs.CodeConflict {
			t.Errorf("deleting %s: %v", name, err)
		}
	}

	w.Shard.Do(&shard.StopJob{Job: pooltest.ID("team/web"), Delete: true}, nil)
	for _, name := range []string{"team", "org"} {
		w.Settle()
		w.Shard.Do(&shard.CloseEntitlement{Entitlement: name}, nil)
	}

	job := pooltest.Service("org/late", 1, 1).WithDefaults()
	if err := w.Shard.Try(fsm.Origin{}, &shard.SubmitJobs{Entitlement: "org", Jobs: []structs.Job{job}}, nil); err == nil {
		t.Error("an entitlement that is being deleted took a job")
	}
	w.Settle()
	if w.Expect("a:"); w.Root.State().Entitlement("org") != nil || w.Shard.State().Entitlement("org") != nil {
		t.Fatal("it still exists")
	}

	w.Apply(structs.Entitlement{Name: "org", Parent: "default"})
	w.Run(pooltest.Service("org/web", 1, 1))
	w.Expect("a:default?[web]")
}

func TestAChangeThatOvertakesADeleteKeepsTheEntitlement(t *testing.T) {
	w := pooltest.New(t)
	w.Join("east", "a")
	w.Apply(pooltest.Machines("org", 1))
	w.Shard.Do(&shard.CloseEntitlement{Entitlement: "org"}, nil)

	w.Apply(structs.Entitlement{Name: "team", Parent: "org"})
	w.Run(pooltest.Service("org/web", 1, 1))
	w.Expect("a:org[web]")
}

func TestALoanIsOwnedOnceARecallIsWithdrawn(t *testing.T) {
	w := pooltest.New(t)
	w.Join("east", "a")
	w.Slow["web"] = true
	w.Run(pooltest.Service("web", 1, 4))

	w.Apply(pooltest.Machines("team", 1))
	w.Run(pooltest.Service("team/db", 1, 4))
	w.Wait(5 * time.Second)

	w.JoinAs("east", func(facts *structs.Facts) { facts.Capacity.CPU = structs.Core }, "b")
	api := pooltest.Service("team/api", 1, 1)
	api.Borrow = true
	w.Run(api)
	w.Expect("a:default?>team[web!] b:team?[api?]")

	w.Scale("team/db", 0)
	w.Wait(time.Minute)

	if machine := w.Root.State().Machines.Get("b"); machine.Owner != "team" || machine.Loan {
		t.Errorf("got %+v", machine)
	}
}
