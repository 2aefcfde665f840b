package root

import (
	"fmt"
	"slices"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// RotateKey adds a key, of which only the fields of its kind are set. It answers with a structs.RotateKeyResponse.
//
// A gossip key or a key of the secrets is staged, since nothing can be read under one that has not arrived.
// A CA is active at once, because its link lets those verify it who have not heard of it.
type RotateKey struct {
	KeyKind structs.KeyKind `codec:"key_kind"`
	// AuthorityID is the id of the authority that signed the link, or that the token pins.
	AuthorityID string `codec:"authority_id,omitempty"`

	Authority        Authority `codec:"authority,omitempty"`
	Link             []byte    `codec:"link,omitempty"`
	ServerGossipKey  []byte    `codec:"server_gossip_key,omitempty"`
	MachineGossipKey []byte    `codec:"machine_gossip_key,omitempty"`
	SecretKeyID      string    `codec:"secret_key_id,omitempty"`
	Token            *Token    `codec:"token,omitempty"`
}

// Kind implements fsm.Command.
func (*RotateKey) Kind() string { return "key.rotate" }

// Apply implements fsm.Command.
func (c *RotateKey) Apply(step *fsm.Step, s *State) (any, error) {
	// A request that is repeated brings another key.
	return s.replies.OnceFor(step, fmt.Append(nil, c.KeyKind, c.Authority.Lifetime), func() (any, error) {
		if err := s.Cluster.CheckRotate(c.KeyKind); err != nil {
			return nil, err
		}
		if c.AuthorityID != "" && c.AuthorityID != s.Cluster.Authorities[0].ID {
			return nil, structs.Errorf(structs.CodeConflict, "the CA was rotated meanwhile, so nothing was done: see `twine operator key list`")
		}

		cluster := s.changeKeys(step)
		key := c.store(s, Key{Kind: c.KeyKind, State: structs.KeyStaged, CreatedAt: step.Now, SinceVersion: cluster.KeysVersion()})
		cluster.Keys = slices.Insert(cluster.Keys, 0, key)

		if c.KeyKind == structs.KeyGossip || c.KeyKind == structs.KeySecret {
			s.keyEvent(step, "key.staged", key, "is on its way to the members")
		} else {
			s.activate(step, key)
		}
		return structs.RotateKeyResponse{Kind: key.Kind, ID: key.ID}, nil
	})
}

// store keeps what the key consists of, and completes its record.
func (c *RotateKey) store(s *State, key Key) Key {
	switch cluster := s.Cluster; c.KeyKind {
	case structs.KeyCA:
		key.ID = c.Authority.ID
		successions := append([]Succession{{Ancestor: cluster.Authorities[0].Certificate, Link: c.Link}}, cluster.Successions...)
		cluster.Successions = successions[:min(len(successions), maxSuccessions)]
		cluster.Authorities = append([]Authority{c.Authority}, cluster.Authorities...)

	case structs.KeyGossip:
		key.ID = gossipKeyID(c.MachineGossipKey)
		cluster.ServerGossipKeys = append(slices.Clone(cluster.ServerGossipKeys), c.ServerGossipKey)
		cluster.MachineGossipKeys = append(slices.Clone(cluster.MachineGossipKeys), c.MachineGossipKey)

	case structs.KeySecret:
		key.ID = c.SecretKeyID
		cluster.SecretKeys = append(slices.Clone(cluster.SecretKeys), c.SecretKeyID)

	case structs.KeyServerToken, structs.KeyAgentToken:
		key.ID, key.Hash, key.AuthorityID = JoinTokenID(c.Token.Hash), c.Token.Hash, c.AuthorityID
		s.tokens.Set(c.Token.Hash, c.Token)
	}
	return key
}

// CheckRotate says why no key of the kind can be added now.
func (c *Cluster) CheckRotate(kind structs.KeyKind) error {
	if staged := c.KeysIn(kind, structs.KeyStaged); len(staged) > 0 {
		return structs.Errorf(structs.CodeConflict,
			"%s key %s is still staged: `twine operator key list` shows whom it waits for, and `twine operator key retire %[1]s -id %[2]s` drops it",
			kind, staged[0].ID)
	}
	if old := len(c.KeysIn(kind, structs.KeyOld)); old+1 >= structs.MaxKeysOfKind {
		return structs.Errorf(structs.CodeConflict, "there are %d old %s keys: first run `twine operator key retire %[2]s`", old, kind)
	}
	return kind.Validate()
}

// ActivateKey puts a staged key to use.
type ActivateKey struct {
	KeyKind structs.KeyKind `codec:"key_kind"`
	ID      string          `codec:"id"`
}

// Kind implements fsm.Command.
func (*ActivateKey) Kind() string { return "key.activate" }

// Apply implements fsm.Command.
func (c *ActivateKey) Apply(step *fsm.Step, s *State) (any, error) {
	key := s.Cluster.Key(c.KeyKind, c.ID)
	if key == nil || key.State != structs.KeyStaged {
		return nil, nil
	}

	if cluster := s.changeKeys(step); c.KeyKind == structs.KeyGossip {
		at := cluster.gossipIndex(c.ID)
		cluster.ServerGossipKeys, cluster.MachineGossipKeys = toFront(cluster.ServerGossipKeys, at), toFront(cluster.MachineGossipKeys, at)
	} else {
		cluster.SecretKeys = toFront(cluster.SecretKeys, slices.Index(cluster.SecretKeys, c.ID))
	}
	s.activate(step, *key)
	return nil, nil
}

func (s *State) activate(step *fsm.Step, active Key) {
	for i := range s.Cluster.Keys {
		switch key := &s.Cluster.Keys[i]; {
		case key.Kind != active.Kind:
		case key.ID == active.ID:
			key.State, key.SinceVersion = structs.KeyActive, s.Cluster.KeysVersion()
		case key.State == structs.KeyActive:
			key.State, key.SinceVersion = structs.KeyOld, s.Cluster.KeysVersion()
		}
	}
	s.keyEvent(step, "key.rotated", active, "is now the active one")
}

func toFront[T any](list []T, at int) []T { return append([]T{list[at]}, without(list, at)...) }

func without[T any](list []T, at int) []T { return slices.Concat(list[:at], list[at+1:]) }

// RetireKeys drops keys that are not active. It answers with a structs.RetireKeysResponse.
type RetireKeys struct {
	KeyKind structs.KeyKind           `codec:"key_kind"`
	Request structs.RetireKeysRequest `codec:"request"`
	// Cleared are the ids of the keys whose dependents have been looked at. No other is retired.
	Cleared []string `codec:"cleared"`
}

// Kind implements fsm.Command.
func (*RetireKeys) Kind() string { return "key.retire" }

// Apply implements fsm.Command.
func (c *RetireKeys) Apply(step *fsm.Step, s *State) (any, error) {
	return s.replies.OnceFor(step, fmt.Append(nil, c.KeyKind, c.Request), func() (any, error) {
		keys, err := s.Cluster.ToRetire(c.KeyKind, c.Request.ID)
		if err != nil {
			return nil, err
		}

		retired := structs.RetireKeysResponse{Kind: c.KeyKind, IDs: []string{}}
		for _, key := range keys {
			if slices.Contains(c.Cleared, key.ID) {
				s.retire(step, key, c.Request.Force)
				retired.IDs = append(retired.IDs, key.ID)
			}
		}
		return retired, nil
	})
}

// ToRetire returns the key with the id if it may be retired, or with no id the old keys of the kind.
func (c *Cluster) ToRetire(kind structs.KeyKind, id string) ([]Key, error) {
	switch key := c.Key(kind, id); {
	case id == "":
		return c.KeysIn(kind, structs.KeyOld), nil
	case key == nil:
		return nil, structs.Errorf(structs.CodeNotFound, "no %s key has the id %.64q: see `twine operator key list`", kind, id)
	case key.State == structs.KeyActive:
		return nil, structs.Errorf(structs.CodeConflict, "%s key %s is the active one: first run `twine operator key rotate %[1]s`", kind, id)
	default:
		return []Key{*key}, nil
	}
}

func (s *State) retire(step *fsm.Step, key Key, forced bool) {
	cluster := s.changeKeys(step)
	cluster.Keys = without(cluster.Keys, slices.Index(cluster.Keys, key))

	switch key.Kind {
	case structs.KeyCA:
		cluster.Authorities = slices.DeleteFunc(slices.Clone(cluster.Authorities), func(old Authority) bool { return old.ID == key.ID })

	case structs.KeyGossip:
		at := cluster.gossipIndex(key.ID)
		cluster.ServerGossipKeys, cluster.MachineGossipKeys = without(cluster.ServerGossipKeys, at), without(cluster.MachineGossipKeys, at)

	case structs.KeySecret:
		cluster.SecretKeys = without(cluster.SecretKeys, slices.Index(cluster.SecretKeys, key.ID))
		retired := append([]RetiredKey{{ID: key.ID, At: step.Now}}, cluster.RetiredSecretKeys...)
		cluster.RetiredSecretKeys = retired[:min(len(retired), maxRetiredSecretKeys)]

	case structs.KeyServerToken, structs.KeyAgentToken:
		s.tokens.Delete(key.Hash)
	}

	if forced {
		s.keyEvent(step, "key.retired", key, "was retired by force")
	} else {
		s.keyEvent(step, "key.retired", key, "was retired")
	}
}
