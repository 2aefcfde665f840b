package founding

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/fsm/fsmtest"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/auth"
	"github.com/twine/twine/server/ca"
	"github.com/twine/twine/structs"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// found goes through a founding that is cut short once.
func found(t *testing.T, dir string) *fsmtest.Log[root.State] {
	begun, charter := must(Begin(dir, "key", time.Now())), must(Resume(dir))
	if charter.AgentToken != begun.AgentToken || charter.Cluster.ID != begun.Cluster.ID {
		t.Fatal("a founding that goes on makes another cluster")
	}

	log := fsmtest.NewLog(t, root.NewStore)
	log.Do(&root.Found{Cluster: charter.Cluster, Tokens: charter.Tokens, Founder: root.Server{ID: "s", Name: "s", Address: "10.0.0.1"}}, nil)
	must(0, charter.Finish(dir, log.State()))
	return log
}

func TestAFoundingLeavesOneActiveKeyOfEachKindAndNoCharter(t *testing.T) {
	dir := t.TempDir()
	cluster := found(t, dir).State().Cluster

	for _, kind := range structs.KeyKinds {
		if keys := cluster.KeysIn(kind, structs.KeyActive); len(keys) != 1 || keys[0].ID == "" {
			t.Errorf("the %s keys are %+v", kind, keys)
		}
	}
	if must(Resume(dir)) != nil {
		t.Error("the tokens' secrets are still in the charter")
	}
}

func TestOnlyTheClustersOwnAdminFileFollowsItsCAs(t *testing.T) {
	dir, otherDir := t.TempDir(), t.TempDir()
	log := found(t, dir)
	found(t, otherDir)
	read := func(dir string) api.Config { return must(api.LoadConfig(filepath.Join(dir, AdminFile))) }
	before, other := read(dir), read(otherDir)

	next := must(ca.New(log.State().Cluster.ID, time.Now()))
	log.Do(&root.RotateKey{KeyKind: structs.KeyCA, Authority: root.Authority(next)}, nil)
	must(0, RefreshAdmin(dir, log.Store))
	must(0, RefreshAdmin(otherDir, log.Store))

	if after := read(dir); after.CA == before.CA || after.CA != auth.AuthoritiesPEM(log.State().Cluster) || after.Token != before.Token {
		t.Errorf("the file trusts %s", after.CA)
	}
	if read(otherDir).CA != other.CA {
		t.Error("another cluster's file was changed")
	}
}
