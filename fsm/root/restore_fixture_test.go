package root_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

// A restore removes every server and ends migrations, so it has fixtures of its own.
func TestStoredRestoresAndSwapsStillOpen(t *testing.T) {
	log := foundedWithKeys(t)
	log.Do(applying(log, promised("one", 1), promised("two", 1), promised("late", 1)), nil)
	for _, id := range []string{"a", "b", "c"} {
		log.Do(&root.RegisterMachine{ID: id, Description: broker.Description{Name: id}}, nil)
	}

	for _, command := range []root.Command{
		&root.ClaimMachines{Claims: []root.Claim{{Entitlement: "one", Own: at("a", 0)}, {Entitlement: "two", Own: at("b", 0)}}},
		&root.BeginRestore{TakenAt: log.Now.Add(-time.Hour)},
		&root.Refound{Tokens: []root.Token{{Hash: "h2", Use: root.UseJoinMachine}}, Founder: server("y", "two", "10.0.0.2")},
		&root.ReadoptMachines{Machines: []root.Readopted{{Ticket: at("c", 0)[0], Owner: "late", Serial: 3}}},
		&root.EndRestore{SeenGeneration: 1 << 60},
		&root.SwapMachines{Entitlement: "one", Gives: at("a", 1)[0], Gets: at("b", 1)[0]},
		&root.RaiseLevel{To: 1},
	} {
		log.Do(command, nil)
	}

	state := log.State()
	if state.Held() || state.Cluster.Generation != 1<<60+1 || state.Server("y") == nil || state.Token("h2", root.UseJoinMachine) == nil {
		t.Errorf("the cluster is %+v, with the servers %+v", state.Cluster, state.Servers())
	}
	if a, c := state.Machines.Get("a"), state.Machines.Get("c"); !a.InSwap() || c.Owner != "late" || c.Host().State != structs.HostSwitching {
		t.Errorf("the machines are %+v and %+v", a, c)
	}

	contents := func(state *root.State) []any {
		return []any{state.Cluster, state.Servers(), slices.Collect(state.Machines.All()), state.Counters}
	}
	t.Chdir("testdata/restore")
	for name, store := range log.Fixtures(root.NewStore) {
		if !reflect.DeepEqual(contents(store.State()), contents(state)) {
			t.Errorf("%s opens as another state", name)
		}
	}
}
