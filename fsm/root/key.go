package root

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// TopicKeys changes with the cluster's keys and join tokens.
const TopicKeys fsm.Topic = "keys"

const (
	keyIDLength = 16
	// maxSuccessions keeps a chain within the ten certificates that some TLS clients take.
	maxSuccessions       = 8
	maxRetiredSecretKeys = 100
)

// Key is the record of a key or a join token that has not been retired. What is secret of it is kept apart.
type Key struct {
	Kind      structs.KeyKind  `codec:"kind"`
	ID        string           `codec:"id"`
	State     structs.KeyState `codec:"state"`
	CreatedAt time.Time        `codec:"created_at"`
	// SinceVersion is the KeysVersion at which it got its state.
	SinceVersion uint64 `codec:"since_version,omitempty"`

	// Hash is a join token's, and AuthorityID is the id of the authority by which its holder knows the cluster.
	Hash        string `codec:"hash,omitempty"`
	AuthorityID string `codec:"authority_id,omitempty"`
}

// Succession is one rotation of the CA. Both certificates are public, and in DER.
type Succession struct {
	Ancestor []byte `codec:"ancestor"`
	// Link is the next authority's key, signed by the ancestor.
	Link []byte `codec:"link"`
}

// RetiredKey tells the servers to erase a key of the secrets.
type RetiredKey struct {
	ID string    `codec:"id"`
	At time.Time `codec:"at"`
}

// JoinTokenKinds has the kind of key that a join token of each use is.
var JoinTokenKinds = map[TokenUse]structs.KeyKind{UseJoinServer: structs.KeyServerToken, UseJoinMachine: structs.KeyAgentToken}

// KeysVersion rises with each change of the keys. Both its parts follow the clock, so a restore raises it too.
func (c *Cluster) KeysVersion() uint64 { return max(c.Generation, c.KeysRevision) }

// KeysIn returns the keys of a kind that are in a state, newest first.
func (c *Cluster) KeysIn(kind structs.KeyKind, state structs.KeyState) []Key {
	return slices.DeleteFunc(slices.Clone(c.Keys), func(key Key) bool { return key.Kind != kind || key.State != state })
}

// Key returns the record of a key, or nil.
func (c *Cluster) Key(kind structs.KeyKind, id string) *Key {
	if at := slices.IndexFunc(c.Keys, func(key Key) bool { return key.Kind == kind && key.ID == id }); at >= 0 {
		return &c.Keys[at]
	}
	return nil
}

// RecordFirstKeys lists the keys and join tokens of a cluster that is being founded.
func (c *Cluster) RecordFirstKeys(tokens []Token, now time.Time) {
	c.Keys = []Key{
		{Kind: structs.KeyCA, ID: c.Authorities[0].ID},
		{Kind: structs.KeyGossip, ID: gossipKeyID(c.MachineGossipKeys[0])},
		{Kind: structs.KeySecret, ID: c.SecretKeys[0]},
	}
	for _, token := range tokens {
		if kind, joins := JoinTokenKinds[token.Use]; joins {
			c.Keys = append(c.Keys, Key{Kind: kind, ID: JoinTokenID(token.Hash), Hash: token.Hash, AuthorityID: c.Authorities[0].ID})
		}
	}

	for i := range c.Keys {
		c.Keys[i].State, c.Keys[i].CreatedAt = structs.KeyActive, now
	}
}

// JoinTokenID returns the id of the join token with the hash.
func JoinTokenID(hash string) string { return hash[:min(len(hash), keyIDLength)] }

// gossipKeyID names a pair of keys, the servers' and the machines', by the latter.
func gossipKeyID(machineKey []byte) string {
	sum := sha256.Sum256(append([]byte("twine gossip id "), machineKey...))
	return hex.EncodeToString(sum[:])[:keyIDLength]
}

func (c *Cluster) gossipIndex(id string) int {
	return slices.IndexFunc(c.MachineGossipKeys, func(key []byte) bool { return gossipKeyID(key) == id })
}

// changeKeys leaves the state with a Cluster of its own, at the next KeysVersion, and returns it.
// Its Keys may be changed in place. Its other lists are still shared.
func (s *State) changeKeys(step *fsm.Step) *Cluster {
	cluster := *s.Cluster
	cluster.Keys = slices.Clone(cluster.Keys)
	cluster.KeysRevision = max(cluster.KeysVersion()+1, uint64(max(0, step.Now.UnixMilli())))

	s.Cluster = &cluster
	step.Changed(fsm.Change{Topic: TopicKeys})
	return &cluster
}

func (s *State) keyEvent(step *fsm.Step, kind string, key Key, what string) {
	s.Events.Add(step, structs.Event{Type: kind, Message: fmt.Sprintf("%s key %s %s", key.Kind, key.ID, what)})
}
