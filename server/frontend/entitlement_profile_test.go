package frontend

import (
	"strings"
	"testing"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/structs"
)

func TestAPromiseIsWarnedOfIfTooFewMachinesCanTakeItsProfile(t *testing.T) {
	w := pooltest.New(t)
	w.JoinAs("east", pooltest.Tunable, "a", "b")
	w.Join("east", "c", "d")
	w.ApplyProfile(pooltest.Tuned("tuned", "1"))

	warned := func(machines int, profile string) string {
		spec := pooltest.Machines("team", machines)
		spec.Profile = profile
		request := structs.ApplyEntitlementsRequest{Entitlements: []structs.Entitlement{spec.WithDefaults()}}
		return strings.Join(profileShortfalls(w.Root.State(), request, (*broker.Machine).Dependable), "\n")
	}

	if got := warned(3, "tuned"); !strings.Contains(got, "can take profile tuned, team is short by 1 machine") {
		t.Errorf("got %q", got)
	}
	if got := warned(2, "tuned") + warned(3, ""); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestAnotherProfileIsWarnedOfIfMachinesAreDrainedForIt(t *testing.T) {
	w := pooltest.New(t)
	w.JoinAs("east", pooltest.Tunable, "a", "b")
	w.ApplyProfile(pooltest.Tuned("tuned", "1"))
	spec := pooltest.Machines("team", 2)
	w.Apply(spec)

	warned := func(profile string) string {
		spec.Profile = profile
		return strings.Join(profileSwaps(w.Root.State(), structs.ApplyEntitlementsRequest{Entitlements: []structs.Entitlement{spec}}), "\n")
	}

	idle := warned("tuned")
	w.Run(pooltest.Service("team/db", 1, 1))
	if got := warned("tuned"); !strings.Contains(got, "the machines that it holds (1) are drained") || idle+warned("") != "" {
		t.Errorf("got %q, %q while idle and %q for no change", got, idle, warned(""))
	}
}
