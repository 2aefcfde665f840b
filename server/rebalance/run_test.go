package rebalance_test

import (
	"testing"
	"time"

	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/rebalance"
)

func TestAnOwnerIsLeftAloneWhileItsProfileRollsOut(t *testing.T) {
	w, team := pooltest.New(t), acting("team", 2)
	team.Profile = "tuned"
	w.JoinAs("east", pooltest.Tunable, "a", "b", "c")
	w.ApplyProfile(pooltest.Tuned("tuned", "1"))
	w.Apply(team)
	w.Run(pooltest.Service("team/web", 2, 1))

	expect := func(want bool) {
		t.Helper()
		if got := rebalance.Reshuffled(w.Root.State(), w.Shard.State().Entitlement("team")); got != want {
			t.Fatalf("it is reshuffled: %v, in %s", got, w)
		}
	}
	expect(false)

	w.SwitchTime = time.Minute
	w.ApplyProfile(pooltest.Tuned("tuned", "2"))
	expect(true)

	w.Wait(time.Hour)
	expect(false)
}
