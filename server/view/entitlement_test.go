package view_test

import (
	"fmt"
	"testing"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/fsm/shard/shardtest"
	"github.com/twine/twine/server/promise"
	"github.com/twine/twine/server/view"
	"github.com/twine/twine/structs"
)

func entitlementOf(w *shardtest.World) view.Entitlement {
	record := &root.Entitlement{Name: structs.DefaultEntitlement, Promise: []structs.Quota{{Machines: new(2)}}}
	return view.Entitlement{Root: root.NewStore().State(), Record: record, Held: w.Entitlement()}
}

func TestALostMachineCountsForNothingAndItsTasksWait(t *testing.T) {
	w := shardtest.New(t, "a", "b")
	w.Submit(shardtest.Service("web", 2))
	w.Place("web", 0, "a")
	w.Place("web", 1, "b")
	w.Healthy("web", 0, 1)
	if got := entitlementOf(w).Summary(); got.Held.Machines != 2 || got.Used.Tasks != 2 || got.Waiting.Tasks != 0 {
		t.Errorf("while all is well: %+v", got)
	}

	w.Judge(fsm.Verdict{Machine: "b", Down: true})
	got := entitlementOf(w).Status(promise.Outlook{})
	if got.Held.Machines != 1 || got.Quotas[0].Held.Machines != 1 ||
		got.Used.Tasks != 1 || got.Waiting.Tasks != 1 || got.Losses[0].Tasks != 1 {
		t.Errorf("after a loss: %+v", got)
	}
}

func TestLoansAreApartFromWhatIsHeld(t *testing.T) {
	w := shardtest.New(t, "a")
	w.Do(&shard.Adopt{Entitlement: structs.DefaultEntitlement, Grants: []shard.Grant{
		{ID: "b", Name: "b", Epoch: 1, Loan: true}, {ID: "c", Name: "c", Epoch: 1, Loan: true, RecalledFor: "search"},
	}}, nil)

	got := entitlementOf(w).Status(promise.Outlook{})
	if got.Held.Machines != 1 || got.Quotas[0].Held.Machines != 1 || got.Loans.Machines != 2 || got.Outgoing != 1 {
		t.Errorf("%+v", got)
	}
}

func TestLossesThatBreakThePromiseComeFirstAndEachLevelIsBounded(t *testing.T) {
	w := shardtest.New(t, "a")
	outlook := promise.Outlook{Losses: map[promise.Domain]string{}}
	for i := range 500 {
		outlook.Losses[promise.Domain{Level: promise.LevelMSB, Path: fmt.Sprint("r/dc/m", i)}] = "short"
	}

	losses := entitlementOf(w).Status(outlook).Losses
	if len(losses) != 102 || losses[0].Shortfall == "" || losses[101].Machines != 1 {
		t.Errorf("%d losses, from %+v to %+v", len(losses), losses[0], losses[len(losses)-1])
	}
}

func TestAnEntitlementThatItsShardLacksHasOnlyItsPromise(t *testing.T) {
	entitlement := entitlementOf(shardtest.New(t))
	entitlement.Held = nil
	if got := entitlement.Status(promise.Outlook{}); len(got.Quotas) != 1 || len(got.Promised) != 1 || len(got.Losses) != 0 {
		t.Errorf("%+v", got)
	}
}

func TestAMachineThatIsWaitedForIsDownAndUsesUpTheQuota(t *testing.T) {
	w := shardtest.New(t, "a", "b")
	w.Judge(fsm.Verdict{Machine: "b", Down: true, Held: true})

	got := entitlementOf(w).Status(promise.Outlook{})
	want := "[a mass loss took down 1 of the machines of default; they keep their tasks and still use up the quota " +
		"until they return or `twine operator resume`]"
	if got.Held.Machines != 1 || got.Losses[0].Machines != 1 || fmt.Sprint(got.Warnings) != want {
		t.Errorf("%+v", got)
	}
}

func TestAFullQuotaOutlastsTheLossOfWhatItDoesNotHold(t *testing.T) {
	outlook := promise.Outlook{Losses: map[promise.Domain]string{{Level: promise.LevelRegion, Path: "elsewhere"}: "short"}}
	if first := entitlementOf(shardtest.New(t, "a", "b")).Status(outlook).Losses[0]; first.Shortfall != "" {
		t.Errorf("with both its machines: %+v", first)
	}
	if first := entitlementOf(shardtest.New(t, "a")).Status(outlook).Losses[0]; first.Shortfall == "" {
		t.Errorf("with one of two: %+v", first)
	}
}
