package frontend

import (
	"testing"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pooltest"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

func TestNoPromiseRestsOnAMachineThatOnlyItsShardKnowsToBeDown(t *testing.T) {
	w := pooltest.New(t)
	w.Join("east", "a", "b")
	w.Apply(pooltest.Machines("team", 2))
	w.Run(pooltest.Service("team/web", 2, 4))

	f := &Frontend{Replicas: replica.Of(w.Root.Store, w.Shard.Store, shard.NewStore())}

	for _, down := range []bool{false, true} {
		w.Shard.Do(&shard.JudgeMachines{Verdicts: []fsm.Verdict{{Machine: "b", Down: down, Held: down}}}, nil)
		w.Settle()
		if status, err := f.EntitlementStatus("team"); err != nil || status.Short != down {
			t.Errorf("down is %t: %v, %+v", down, err, status)
		}
	}

	w.Apply(pooltest.Machines("team", 1))
	request := structs.ApplyEntitlementsRequest{Entitlements: []structs.Entitlement{pooltest.Machines("other", 1).WithDefaults()}}
	if _, err := f.checkApply(t.Context(), w.Root.State(), request); err == nil || structs.AsError(err).Field != structs.ConfirmOverbook {
		t.Errorf("a promise of the machine that is down gave %v", err)
	}
}
