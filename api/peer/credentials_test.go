package peer_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/peertest"
	"github.com/twine/twine/structs"
)

func TestCredentialsAreSavedAsTheyChange(t *testing.T) {
	cluster, dir := peertest.NewCluster(t), filepath.Join(t.TempDir(), "identity")
	credentials, err := peer.OpenCredentials(dir)
	check(t, err)
	key := credentials.PublicKey()

	check(t, credentials.Install(peer.JoinResponse{
		Certificate: cluster.Sign(key, peer.RoleServer, "a"),
		Authorities: [][]byte{cluster.Authority},
		GossipKeys:  [][]byte{{1}, {2}},
	}))
	renewed := cluster.Sign(key, peer.RoleServer, "a")
	renew := func(certificate []byte) error {
		granted := credentials.Held()
		granted.Certificate = certificate
		return credentials.Renew(granted)
	}
	check(t, renew(renewed))
	check(t, credentials.SetServers([]string{"one", "two"}))

	otherKey := cluster.Member(peer.RoleServer, "a").PublicKey()
	for words, certificate := range map[string][]byte{
		"another key":             cluster.Sign(otherKey, peer.RoleServer, "a"),
		"but this member is":      cluster.Sign(key, peer.RoleServer, "b"),
		"none of the authorities": peertest.NewCluster(t).Sign(key, peer.RoleServer, "a"),
	} {
		wantError(t, renew(certificate), structs.CodeInternal, words)
	}

	loaded, err := peer.OpenCredentials(dir)
	check(t, err)
	if loaded.Identity() != (peer.Identity{Cluster: cluster.ID, Role: peer.RoleServer, ID: "a"}) ||
		!slices.Equal(loaded.Leaf().Raw, renewed) ||
		!slices.Equal(loaded.Servers(), []string{"one", "two"}) ||
		!reflect.DeepEqual(loaded.GossipKeys(), [][]byte{{1}, {2}}) {
		t.Errorf("loaded %v with the servers %v", loaded.Identity(), loaded.Servers())
	}

	info, err := os.Stat(filepath.Join(dir, peer.CredentialsFile))
	if check(t, err); info.Mode().Perm() != 0o600 {
		t.Errorf("the file has the mode %s", info.Mode())
	}
}

func TestUnusableCredentialsAreLeftUntouched(t *testing.T) {
	for text, words := range map[string]string{
		`{"key": {"kind": "new"}, "format": 2}`: "run a newer release",
		`{"format": 1, "key": "AAAA"}`:          "is damaged",
		`{"format": 1, "ke`:                     "is damaged",
		``:                                      "is damaged",
	} {
		path := filepath.Join(t.TempDir(), peer.CredentialsFile)
		check(t, os.WriteFile(path, []byte(text), 0o600))

		_, err := peer.OpenCredentials(filepath.Dir(path))
		wantError(t, err, structs.CodeInternal, words)

		if after, _ := os.ReadFile(path); string(after) != text {
			t.Errorf("%q became %q", text, after)
		}
	}
}
