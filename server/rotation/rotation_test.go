package rotation

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

var start = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// The versions of the keys before and after the key under test got its state.
const before, after = 1, 2

func do[S any](t *testing.T, store *fsm.Store[S], command fsm.Command[S]) {
	t.Helper()
	if err := store.Do(start, command, nil); err != nil {
		t.Fatal(err)
	}
}

// newCluster has the servers a, b and c, the machine m, a join token under the CA "old", and a secret sealed under
// each of the given keys. New secrets are sealed under "new".
func newCluster(t *testing.T, sealedUnder ...string) *replica.Set {
	server := func(name string) root.Server {
		return root.Server{ID: name, Name: name, Address: name, FeatureLevel: 1}
	}
	token := root.Key{Kind: structs.KeyAgentToken, ID: "t", Hash: "hash", AuthorityID: "old"}
	cluster := root.Cluster{ID: "c", FeatureLevel: 1, SecretKeys: []string{"new", "old"}, Keys: []root.Key{token}}

	pool := root.NewStore()
	do(t, pool, &root.Found{Cluster: cluster, Founder: server("a")})
	do(t, pool, &root.JoinServer{Server: server("b")})
	do(t, pool, &root.JoinServer{Server: server("c")})
	do(t, pool, &root.RegisterMachine{ID: "m", KeyID: "m", Description: broker.Description{Name: "m", Address: "m"}})

	held, record := shard.NewStore(), pool.State().Entitlement(structs.DefaultEntitlement)
	terms := &shard.Terms{Name: record.Name, ID: record.ID, Epoch: record.Epoch, Revision: 1, Spec: record.Spec}
	do(t, held, &shard.Adopt{Entitlement: record.Name, Terms: terms})
	for _, keyID := range sealedUnder {
		sealed := shard.Sealed{KeyID: keyID, Box: []byte(keyID), Fingerprint: []byte(keyID)}
		do(t, held, &shard.PutSecret{Entitlement: record.Name, Name: "under-" + keyID, Sealed: sealed})
	}
	return replica.Of(pool, held, shard.NewStore())
}

// heard returns a census of the members that are named. One in upper case is current, and holds both keys of the secrets.
func heard(members string) *census {
	c := &census{servers: map[string]report{}, machines: map[string]uint64{}, asked: 3}
	for member := range strings.FieldsSeq(members) {
		id, answer := strings.ToLower(member), report{Version: before, SecretKeys: []string{"old"}}
		if member != id {
			answer = report{Version: after, SecretKeys: []string{"new", "old"}}
		}

		if id == "m" {
			c.machines[id] = answer.Version
		} else {
			c.add(id, answer)
		}
	}
	return c
}

func keyOf(kind structs.KeyKind, id string, state structs.KeyState) root.Key {
	return root.Key{Kind: kind, ID: id, State: state, CreatedAt: start, SinceVersion: after}
}

func TestAStagedKeyWaitsForItsMembers(t *testing.T) {
	const long = gossipPatience + time.Second
	replicas := newCluster(t)

	for _, test := range []struct {
		name    string
		kind    structs.KeyKind
		members string
		settled bool
		age     time.Duration
		want    bool
	}{
		{"all have it", structs.KeyGossip, "A B C M", false, 0, true},
		{"a new leader waits for one that is away", structs.KeyGossip, "A B C", false, long, false},
		{"a settled one does not", structs.KeyGossip, "A B C", true, 0, true},
		{"one that is there is waited for", structs.KeyGossip, "A B C m", true, 0, false},
		{"but not for ever", structs.KeyGossip, "A B C m", true, long, true},
		{"no machine needs a key of the secrets", structs.KeySecret, "A B C m", false, 0, true},
		{"a majority of the servers will do", structs.KeySecret, "A B", true, 0, true},
		{"a minority never does", structs.KeySecret, "A", true, long, false},
		{"a server that is there is always waited for", structs.KeySecret, "A B c", true, long, false},
	} {
		key := keyOf(test.kind, "new", structs.KeyStaged)
		if got := heard(test.members).mayActivate(key, replicas, test.settled, start.Add(test.age)); got != test.want {
			t.Errorf("%s: activates: %t", test.name, got)
		}
	}
}

func TestWhatDependsOnAnOldKey(t *testing.T) {
	replicas := newCluster(t, "old", "new")

	for _, test := range []struct {
		kind     structs.KeyKind
		members  string
		behind   []string
		want     []string
		settling bool
	}{
		{structs.KeyCA, "A B C M", nil, []string{string(structs.KeyAgentToken) + " t"}, false},
		{structs.KeyCA, "A b M", nil, []string{"server b", "server c (away)", string(structs.KeyAgentToken) + " t"}, true},
		{structs.KeySecret, "A B C", nil, []string{"secret default/under-old"}, true},
		{
			structs.KeySecret, "A B C", []string{root.FirstShard},
			[]string{"shard " + root.FirstShard + " (no leader)", "secret default/under-old"}, false,
		},
	} {
		d := heard(test.members).dependentsOf(keyOf(test.kind, "old", structs.KeyOld), replicas, test.behind)
		if !slices.Equal(d.names, test.want) || d.settling != test.settling {
			t.Errorf("a %s key with %q has the dependents %+v, want %q", test.kind, test.members, d, test.want)
		}
	}
}

func TestForceSkipsMembersButNoValueThatCanBeSaved(t *testing.T) {
	for _, test := range []struct {
		name, sealedUnder, members string
		force                      bool
		want                       string
	}{
		{"nothing depends on it", "new", "A B C", false, ""},
		{"a server is away", "new", "A B", false, "server c (away); bring them back or replace them, or use -force"},
		{"a server is about to move on", "new", "A B c", false, "server c; try again in a moment"},
		{"force leaves a server behind", "new", "A B", true, ""},
		{"a value can be sealed again", "old", "A B C", true, "which -force cannot skip"},
		{"nobody can read the value", "old", "", true, ""},
	} {
		key, counted := keyOf(structs.KeySecret, "old", structs.KeyOld), heard(test.members)
		err := counted.checkRetire(key, counted.dependentsOf(key, newCluster(t, test.sealedUnder), nil), test.force)

		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.name, err, test.want)
		}
	}
}

func TestARefusalNamesOnlyTheFirstDependents(t *testing.T) {
	var d dependents
	for i := range maxKeyDependents + 3 {
		d.add(fmt.Sprint("machine ", i))
	}

	want := fmt.Sprintf("machine %d and 3 more; advice", maxKeyDependents-1)
	if err := refusal(root.Key{}, d, "advice"); !strings.HasSuffix(err.Message, want) {
		t.Errorf("got %v, want it to end in %q", err, want)
	}
}

func TestAMachineWithTwoStreamsHasTheNewerKeys(t *testing.T) {
	c := heard("")
	c.add("a", report{Machines: map[uint64][]string{after: {"m"}}})
	c.add("b", report{Machines: map[uint64][]string{before: {"m"}}})

	if c.machines["m"] != after {
		t.Errorf("it has version %d", c.machines["m"])
	}
}

func TestValuesAreSealedAgainUntilARetiredKeyIsErased(t *testing.T) {
	cluster := &root.Cluster{SecretKeys: []string{"new"}, RetiredSecretKeys: []root.RetiredKey{{ID: "old", At: start}}}

	if !mayHaveStaleValues(cluster, start.Add(eraseAfter-time.Second)) {
		t.Error("a write that was under way would be left under the retired key")
	}
	if mayHaveStaleValues(cluster, start.Add(eraseAfter)) {
		t.Error("the search for stale values never ends")
	}
}
