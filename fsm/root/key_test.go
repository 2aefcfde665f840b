package root_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/fsmtest"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/structs"
)

func foundedWithKeys(t *testing.T) *fsmtest.Log[root.State] {
	log := fsmtest.NewLog(t, root.NewStore)
	found := &root.Found{
		Cluster: root.Cluster{
			ID: "c", FeatureLevel: 1, Authorities: []root.Authority{{ID: "ca1", Certificate: []byte("one"), Key: []byte("k")}},
			ServerGossipKeys: [][]byte{[]byte("s1")}, MachineGossipKeys: [][]byte{[]byte("m1")}, SecretKeys: []string{"key1"},
		},
		Tokens:  []root.Token{{Hash: "h1", Name: "agent", Use: root.UseJoinMachine}},
		Founder: server("z", "one", "10.0.0.1"),
	}
	found.Cluster.RecordFirstKeys(found.Tokens, log.Now)
	log.Do(found, nil)
	return log
}

func retireOld(log *fsmtest.Log[root.State], kind structs.KeyKind) {
	log.Do(&root.RetireKeys{KeyKind: kind, Cleared: []string{log.State().Cluster.KeysIn(kind, structs.KeyOld)[0].ID}}, nil)
}

func TestAGossipKeyIsAcceptedBeforeItIsUsedAndAfter(t *testing.T) {
	log := foundedWithKeys(t)
	var version uint64
	check := func(want string) {
		t.Helper()
		cluster := log.State().Cluster
		if got := fmt.Sprintf("%s %s", cluster.ServerGossipKeys, cluster.MachineGossipKeys); got != want || cluster.KeysVersion() <= version {
			t.Fatalf("the keys are %s at version %d, after %d; want %s", got, cluster.KeysVersion(), version, want)
		}
		version = cluster.KeysVersion()
	}

	var rotated structs.RotateKeyResponse
	log.Do(&root.RotateKey{KeyKind: structs.KeyGossip, ServerGossipKey: []byte("s2"), MachineGossipKey: []byte("m2")}, &rotated)
	check("[s1 s2] [m1 m2]")
	staged := log.State().Cluster

	for range 2 {
		log.Do(&root.ActivateKey{KeyKind: structs.KeyGossip, ID: rotated.ID}, nil)
	}
	check("[s2 s1] [m2 m1]")
	retireOld(log, structs.KeyGossip)
	check("[s2] [m2]")

	if staged.Key(structs.KeyGossip, rotated.ID).State != structs.KeyStaged || string(staged.MachineGossipKeys[0]) != "m1" {
		t.Errorf("an earlier state was changed: %+v", staged)
	}
}

func TestRotationRefusals(t *testing.T) {
	log := foundedWithKeys(t)
	log.Do(&root.RotateKey{KeyKind: structs.KeySecret, SecretKeyID: "key2"}, nil)
	for i := range structs.MaxKeysOfKind - 1 {
		log.Do(&root.RotateKey{KeyKind: structs.KeyAgentToken, Token: &root.Token{Hash: fmt.Sprint("new", i), Use: root.UseJoinMachine}}, nil)
	}

	before := log.State().Cluster
	for words, command := range map[string]root.Command{
		"still staged":      &root.RotateKey{KeyKind: structs.KeySecret, SecretKeyID: "key3"},
		"3 old agent-token": &root.RotateKey{KeyKind: structs.KeyAgentToken, Token: &root.Token{Hash: "more"}},
		"rotated meanwhile": &root.RotateKey{KeyKind: structs.KeyCA, AuthorityID: "ca0"},
		"no kind of key":    &root.RotateKey{KeyKind: "door"},
		"is the active one": &root.RetireKeys{KeyKind: structs.KeyCA, Request: structs.RetireKeysRequest{ID: "ca1"}, Cleared: []string{"ca1"}},
		"no ca key has":     &root.RetireKeys{KeyKind: structs.KeyCA, Request: structs.RetireKeysRequest{ID: "key2"}, Cleared: []string{"key2"}},
	} {
		if err := log.Try(fsm.Origin{}, command, nil); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want an error that says %q", err, words)
		}
	}

	log.Do(&root.RetireKeys{KeyKind: structs.KeyAgentToken}, nil) // Nobody has looked at these.
	if log.State().Cluster != before {
		t.Error("the keys were changed")
	}
}

func TestARepeatedRotationMakesOneKey(t *testing.T) {
	log := foundedWithKeys(t)
	for _, id := range []string{"ca2", "ca3"} {
		var rotated structs.RotateKeyResponse
		err := log.Try(fsm.Origin{Key: "k"}, &root.RotateKey{KeyKind: structs.KeyCA, Authority: root.Authority{ID: id}}, &rotated)
		if err != nil || rotated.ID != "ca2" || len(log.State().Cluster.Authorities) != 2 {
			t.Errorf("got %+v, %v", rotated, err)
		}
	}
}

func TestStoredKeysStillOpen(t *testing.T) {
	log := foundedWithKeys(t)
	next := root.Authority{ID: "ca2", Certificate: []byte("two"), Key: []byte("k2"), Lifetime: time.Hour}
	log.Do(&root.RotateKey{KeyKind: structs.KeyCA, AuthorityID: "ca1", Authority: next, Link: []byte("link")}, nil)
	log.Do(&root.RotateKey{KeyKind: structs.KeyAgentToken, AuthorityID: "ca2", Token: &root.Token{Hash: "h2", Use: root.UseJoinMachine}}, nil)
	log.Do(&root.RotateKey{KeyKind: structs.KeyGossip, ServerGossipKey: []byte("s2"), MachineGossipKey: []byte("m2")}, nil)
	log.Do(&root.RotateKey{KeyKind: structs.KeySecret, SecretKeyID: "key2"}, nil)
	log.Do(&root.ActivateKey{KeyKind: structs.KeySecret, ID: "key2"}, nil)
	for _, kind := range []structs.KeyKind{structs.KeyCA, structs.KeyAgentToken, structs.KeySecret} {
		retireOld(log, kind)
	}

	state := log.State()
	got := fmt.Sprintf("%s %s %s", state.Cluster.Successions, state.Cluster.SecretKeys, state.Cluster.RetiredSecretKeys[0].ID)
	if got != "[{one link}] [key2] key1" || !reflect.DeepEqual(state.Cluster.Authorities, []root.Authority{next}) ||
		state.Token("h1", root.UseJoinMachine) != nil || state.Token("h2", root.UseJoinMachine) == nil {
		t.Errorf("the cluster is %+v", state.Cluster)
	}

	t.Chdir("testdata/keys")
	for name, store := range log.Fixtures(root.NewStore) {
		if !reflect.DeepEqual(store.State().Cluster, state.Cluster) {
			t.Errorf("%s opens as %+v", name, store.State().Cluster)
		}
	}
}
