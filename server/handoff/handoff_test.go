package handoff_test

import (
	"testing"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/fsmtest"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/handoff"
)

func TestMachinesReachTheShardWithANewLeaderAtEveryStep(t *testing.T) {
	rootLog, shardLog := fsmtest.NewLog(t, root.NewStore), fsmtest.NewLog(t, shard.NewStore)
	register := func(id, address string, revision uint64) {
		description := broker.Description{Name: id, Address: address}
		rootLog.Do(&root.RegisterMachine{ID: id, Revision: revision, Description: description}, nil)
	}

	var adopted []*shard.Adopt
	settle := func() {
		for range 10 {
			adopter := handoff.NewAdopter(root.FirstShard)
			adopter.Notice(rootLog.State(), fsm.Changes{Everything: true})

			if grants := handoff.Grants(rootLog.State()); grants != nil {
				rootLog.Do(grants, nil)
			} else if adopt := adopter.Next(rootLog.State(), shardLog.State()); adopt != nil {
				shardLog.Do(adopt, nil)
				adopted = append(adopted, adopt)
			} else {
				return
			}
		}
		t.Fatal("the hand-off does not end")
	}

	rootLog.Do(&root.Found{Cluster: root.Cluster{ID: "c"}}, nil)
	register("a", "10.0.0.1", 0)
	register("dead", "10.0.0.2", 0)
	rootLog.Do(&root.JudgeMachines{Verdicts: []fsm.Verdict{{Machine: "dead", Down: true}}}, nil)
	settle()
	register("a", "10.0.0.9", 1)
	settle()

	for _, late := range adopted[:len(adopted)-1] {
		shardLog.Do(late, nil)
	}
	if _, a := shardLog.State().Machine("a"); a == nil || a.Epoch != 1 || a.Address != "10.0.0.9" {
		t.Errorf("the shard has %+v", a)
	}
	if _, dead := shardLog.State().Machine("dead"); dead != nil {
		t.Error("a machine that is down was granted")
	}
}
