package root_test

import (
	"fmt"
	"testing"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/fsmtest"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

func applying(log *fsmtest.Log[root.State], specs ...structs.Entitlement) *root.ApplyEntitlements {
	command := &root.ApplyEntitlements{Basis: log.State().Promises}
	for _, spec := range specs {
		command.Entitlements = append(command.Entitlements, spec.WithDefaults())
	}
	return command
}

func promised(name string, machines int) structs.Entitlement {
	return structs.Entitlement{Name: name, Quotas: []structs.Quota{{Machines: &machines}}}
}

func at(machine string, epoch uint64) []root.Ticket {
	return []root.Ticket{{Machine: machine, Epoch: epoch}}
}

func TestAMachineHasOneOwnerAndOnlyAReleaseEndsAGrant(t *testing.T) {
	log := founded(t)
	log.Do(applying(log, promised("one", 1), promised("two", 1)), nil)
	for _, id := range []string{"a", "b", "dead"} {
		log.Do(&root.RegisterMachine{ID: id, Description: broker.Description{Name: id}}, nil)
	}
	log.Do(&root.JudgeMachines{Verdicts: []fsm.Verdict{{Machine: "dead", Down: true}}}, nil)

	claim := func(claim root.Claim) root.Command { return &root.ClaimMachines{Claims: []root.Claim{claim}} }
	release := func(by, machine string, epoch uint64) root.Command {
		return &root.SettleMachines{Entitlement: by, Release: []root.Release{{Ticket: at(machine, epoch)[0]}}}
	}

	for _, step := range []struct {
		what    string
		command root.Command
		want    string
	}{
		{"at another epoch", claim(root.Claim{Entitlement: "one", Own: at("a", 5)}), "@0 @0"},
		{"a machine that is down", claim(root.Claim{Entitlement: "one", Own: at("dead", 0)}), "@0 @0"},
		{"within the promise", claim(root.Claim{Entitlement: "one", Own: at("a", 0)}), "one@1 @0"},
		{"a machine that is held", claim(root.Claim{Entitlement: "two", Own: at("a", 1)}), "one@1 @0"},
		{"beyond the promise", claim(root.Claim{Entitlement: "one", Own: at("b", 0)}), "one@1 @0"},
		{"a loan", claim(root.Claim{Entitlement: "one", Borrow: at("b", 0)}), "one@1 one@1"},
		{"a recall of no loan", claim(root.Claim{Entitlement: "two", Recall: at("a", 1)}), "one@1 one@1"},
		{"a recall with no promise", claim(root.Claim{Entitlement: "default", Recall: at("b", 1)}), "one@1 one@1"},
		{"a recall", claim(root.Claim{Entitlement: "two", Recall: at("b", 1)}), "one@1 one@1>two"},
		{"a swap beyond what is coming", claim(root.Claim{Entitlement: "two", Swap: at("a", 1)}), "one@1 one@1>two"},
		{"another's withdrawal", claim(root.Claim{Entitlement: "one", Withdraw: at("b", 1)}), "one@1 one@1>two"},
		{"another's release", release("two", "b", 1), "one@1 one@1>two"},
		{"the release", release("one", "b", 1), "one@1 two@3"},
		{"the release again", release("one", "b", 1), "one@1 two@3"},
		{"an idle machine's release", release("one", "a", 1), "@2 two@3"},
	} {
		log.Do(step.command, nil)
		show := func(id string) string {
			machine := log.State().Machines.Get(id)
			if machine.Recall != nil {
				return fmt.Sprintf("%s@%d>%s", machine.Owner, machine.Epoch, machine.Recall.For)
			}
			return fmt.Sprintf("%s@%d", machine.Owner, machine.Epoch)
		}
		if got := show("a") + " " + show("b"); got != step.want || show("dead") != "@0" {
			t.Fatalf("%s: got %s, want %s", step.what, got, step.want)
		}
	}

	if machines := &log.State().Machines; machines.Involve("one") || log.State().Headroom("two").Held[0].Machines != 1 {
		t.Errorf("the holdings are %+v and %+v", machines.Holdings("one"), machines.Holdings("two"))
	}
}

func TestApplyRefusals(t *testing.T) {
	log := founded(t)
	stale := applying(log, promised("late", 1))
	log.Do(applying(log, structs.Entitlement{Name: "kid", Parent: "org"}, promised("org", 1)), nil)

	for name, test := range map[string]struct {
		command root.Command
		want    structs.Code
	}{
		"checked against other promises": {stale, structs.CodeUnavailable},
		"no such parent":                 {applying(log, structs.Entitlement{Name: "x", Parent: "y"}), structs.CodeNotFound},
		"a grandchild":                   {applying(log, structs.Entitlement{Name: "x", Parent: "kid"}), structs.CodeInvalid},
		"another parent":                 {applying(log, promised("fine", 1), structs.Entitlement{Name: "kid"}), structs.CodeConflict},
	} {
		if err := log.Try(fsm.Origin{}, test.command, nil); structs.CodeOf(err) != test.want {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if log.State().Entitlement("fine") != nil {
		t.Error("a part of a refused request was applied")
	}
}

func TestARepeatedApplyGetsItsFirstAnswerAndUndoesNothing(t *testing.T) {
	log := founded(t)
	var first, again structs.ApplyEntitlementsResponse
	if err := log.Try(fsm.Origin{Key: "k"}, applying(log, promised("org", 1)), &first); err != nil {
		t.Fatal(err)
	}
	log.Do(applying(log, promised("org", 2)), nil)

	err := log.Try(fsm.Origin{Key: "k"}, applying(log, promised("org", 1)), &again)
	if err != nil || again.Entitlements[0].Outcome != structs.OutcomeCreated || *log.State().Entitlement("org").Promise[0].Machines != 2 {
		t.Errorf("got %+v, %v", again, err)
	}
}

func TestAParentWithNoQuotaIsPromisedItsChildrensTogether(t *testing.T) {
	log := founded(t)
	promise := func(name, region string, cpu structs.CPU) (sums string) {
		log.Do(applying(log, structs.Entitlement{Name: name, Parent: "default", Quotas: []structs.Quota{{Region: region, CPU: &cpu}}}), nil)
		for _, quota := range log.State().Entitlement("default").Promise {
			sums += quota.Size() + " " + quota.Where() + ";"
		}
		return sums
	}

	promise("a", "east", 1000)
	promise("b", "west", 2000)
	if got := promise("c", "east", 4000); got != "cpu 5 in east;cpu 2 in west;" {
		t.Error(got)
	}
	if got := promise("d", "", 8000); got != "cpu 15 anywhere;" {
		t.Error(got)
	}
}
