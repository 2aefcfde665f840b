package root

import (
	"fmt"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/structs"
)

// Cluster is the cluster's identity and keys.
type Cluster struct {
	ID string `codec:"id"`
	// Generation leads every stamp. It comes from the clock, so that none repeats.
	Generation   uint64 `codec:"generation"`
	FeatureLevel int    `codec:"feature_level"`

	// Authorities are all trusted. The first one signs.
	Authorities []Authority `codec:"authorities"`
	// Servers and machines gossip under different keys, so that a machine cannot
	// pose as a server. The first of each list is used to send.
	ServerGossipKeys  [][]byte `codec:"server_gossip_keys"`
	MachineGossipKeys [][]byte `codec:"machine_gossip_keys"`
	// ControlKeys are Ed25519 seeds. The first signs the calls to controllers.
	ControlKeys [][]byte `codec:"control_keys"`
	// TaskKeys are what the tokens of runs derive from. The first is used for new ones.
	TaskKeys [][]byte `codec:"task_keys,omitempty"`
	// SecretKeys are the ids of the keys that secrets are sealed with, the first for new ones. No log holds the keys.
	SecretKeys []string `codec:"secret_keys,omitempty"`

	// Keys has a record of each of the authorities, gossip keys, keys of the secrets and join tokens, newest first.
	Keys []Key `codec:"keys,omitempty"`
	// KeysRevision follows the clock, in milliseconds, at each change to them.
	KeysRevision uint64 `codec:"keys_revision,omitempty"`
	// Successions and RetiredSecretKeys are the latest, newest first.
	Successions       []Succession `codec:"successions,omitempty"`
	RetiredSecretKeys []RetiredKey `codec:"retired_secret_keys,omitempty"`

	// ServersRevision rises when a server joins, moves or is removed.
	ServersRevision uint64 `codec:"servers_revision"`
	// RemovedServers are the ids of the servers that were removed last.
	RemovedServers []string `codec:"removed_servers,omitempty"`

	// Restored is nil unless the cluster has been restored from a snapshot.
	Restored *Restoration `codec:"restored,omitempty"`
}

// Authority is a certificate authority, in DER.
type Authority struct {
	ID          string `codec:"id"`
	Certificate []byte `codec:"certificate"`
	Key         []byte `codec:"key"`
	// Lifetime is that of the certificates that it signs, unless it is the default.
	Lifetime time.Duration `codec:"lifetime,omitempty"`
}

var clusterCommands = []Command{&Found{}, &RaiseLevel{}, &RotateKey{}, &ActivateKey{}, &RetireKeys{}}

var clusterTable = fsm.ValueTable("cluster", func(s *State) **Cluster { return &s.Cluster })

// Found is a cluster's first command. It makes the first shard and the default entitlement.
type Found struct {
	Cluster Cluster `codec:"cluster"`
	Tokens  []Token `codec:"tokens"`
	Founder Server  `codec:"founder"`
}

// Kind implements fsm.Command.
func (*Found) Kind() string { return "cluster.found" }

// Apply implements fsm.Command.
func (c *Found) Apply(step *fsm.Step, s *State) (any, error) {
	if s.Cluster != nil {
		if s.Cluster.ID != c.Cluster.ID {
			return nil, structs.Errorf(structs.CodeConflict, "this log belongs to cluster %s", s.Cluster.ID)
		}
		return nil, nil
	}

	s.Cluster = &c.Cluster
	for _, token := range c.Tokens {
		s.tokens.Set(token.Hash, &token)
	}

	s.shards.Set(FirstShard, &Shard{Name: FirstShard, Replicas: 5})
	spec := structs.Entitlement{Name: structs.DefaultEntitlement}.WithDefaults()
	s.putEntitlement(step, &Entitlement{Name: spec.Name, ID: s.Sequence + 1, Spec: spec, Shard: FirstShard, Epoch: 1})

	s.Events.Add(step, structs.Event{
		Type:    "cluster.founded",
		Server:  c.Founder.Name,
		Message: fmt.Sprintf("server %s founded cluster %s", c.Founder.Name, c.Cluster.ID),
	})
	s.addServer(step, c.Founder)
	return nil, nil
}
