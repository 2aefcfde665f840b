package root_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/fsmtest"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

func server(id, name, address string) root.Server {
	return root.Server{ID: id, Name: name, Address: address, FeatureLevel: 1}
}

func founded(t *testing.T) *fsmtest.Log[root.State] {
	log := fsmtest.NewLog(t, root.NewStore)
	found := &root.Found{
		Cluster: root.Cluster{ID: "c", FeatureLevel: 1},
		Tokens:  []root.Token{{Hash: "h", Name: "agent", Use: root.UseJoinMachine}},
		Founder: server("z", "one", "10.0.0.1"),
	}
	log.Do(found, nil)
	log.Do(found, nil)
	return log
}

func TestATokenHasOneUse(t *testing.T) {
	state := founded(t).State()
	if state.Token("h", root.UseJoinMachine) == nil {
		t.Error("the token is unknown")
	}
	if state.Token("h", root.UseAPI) != nil || state.Token("h", root.UseJoinServer) != nil {
		t.Error("an agent's join token opens something else")
	}
}

func TestServersJoinAndLeaveEveryGroup(t *testing.T) {
	log := founded(t)
	expect := func(want ...string) {
		t.Helper()
		for group, got := range map[string][]string{root.Group: log.State().ServerIDs(), "first": log.State().Shard("first").Servers} {
			if !slices.Equal(got, want) {
				t.Errorf("%s has %v, want %v", group, got, want)
			}
		}
	}

	log.Do(&root.JoinServer{Server: server("y", "two", "10.0.0.2")}, nil)
	log.Do(&root.JoinServer{Server: server("x", "three", "10.0.0.3")}, nil)
	log.Do(&root.JoinServer{Server: server("y", "two", "10.0.0.2")}, nil)
	expect("z", "y", "x")

	log.Do(&root.JoinServer{Server: server("wiped", "two", "10.0.0.2")}, nil)
	log.Do(&root.RemoveServer{Name: "one"}, nil)
	expect("x", "wiped")

	err := log.Try(fsm.Origin{}, &root.JoinServer{Server: server("z", "one", "10.0.0.1")}, nil)
	if structs.CodeOf(err) != structs.CodeForbidden || !errors.Is(log.State().CheckNotRemoved("y"), root.ErrRemoved) {
		t.Errorf("a removed server came back: %v", err)
	}
}

func TestServerRefusals(t *testing.T) {
	log := founded(t)
	for name, test := range map[string]struct {
		command root.Command
		want    structs.Code
	}{
		"name taken":     {&root.JoinServer{Server: server("y", "one", "10.0.0.2")}, structs.CodeConflict},
		"too old":        {&root.JoinServer{Server: root.Server{ID: "y", Name: "two"}}, structs.CodeInvalid},
		"last server":    {&root.RemoveServer{Name: "one"}, structs.CodeConflict},
		"unknown server": {&root.RemoveServer{Name: "two"}, structs.CodeNotFound},
		"other cluster":  {&root.Found{Cluster: root.Cluster{ID: "d"}}, structs.CodeConflict},
	} {
		if err := log.Try(fsm.Origin{}, test.command, nil); structs.CodeOf(err) != test.want {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTwoAgentsCannotBothTakeOverAMachine(t *testing.T) {
	log := founded(t)
	register := func(key string, revision uint64) error {
		command := &root.RegisterMachine{ID: "m", KeyID: key, Revision: revision, Description: broker.Description{Name: "m"}}
		return log.Try(fsm.Origin{}, command, nil)
	}

	if err := errors.Join(register("old", 0), register("old", 0), register("first", 1)); err != nil {
		t.Fatal(err)
	}
	if register("second", 1) == nil || log.State().Machines.Get("m").KeyID != "first" {
		t.Error("a takeover decided on an old record was made")
	}
}
