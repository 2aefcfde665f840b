package rotation

import (
	"cmp"
	"context"
	"crypto/x509"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/auth"
	"github.com/twine/twine/server/keyring"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

// Service lists, rotates and retires the cluster's keys, on any server.
type Service struct {
	Replicas    *replica.Set
	Credentials *peer.Credentials
	Ring        *keyring.Ring
	RPC         *peer.RPC
	// Machines returns the ids of those whose streams this server holds, by the version of their keys.
	Machines func() map[uint64][]string
	Logger   hclog.Logger
}

// Serve answers the other servers' questions.
func (s *Service) Serve() {
	reportMethod.Handle(s.RPC, func(context.Context, struct{}) (report, error) {
		return report{Version: s.Credentials.KeysVersion(), SecretKeys: s.Ring.IDs(), Machines: s.Machines()}, nil
	})
}

// Authorities returns the CAs that the cluster trusts.
func (s *Service) Authorities() (structs.Authorities, error) {
	cluster := s.Replicas.Root.Store.State().Cluster
	if cluster == nil {
		return structs.Authorities{}, replica.ErrStarting
	}
	return structs.Authorities{CA: auth.AuthoritiesPEM(cluster)}, nil
}

// WatchKeys signals until ctx ends. Who holds a key is in no log, so it is polled for.
func (s *Service) WatchKeys(ctx context.Context) <-chan struct{} {
	changed := make(chan struct{}, 1)
	go func() {
		for pace.Sleep(ctx, stepInterval) {
			fsm.Signal(changed)
		}
	}()
	return changed
}

// ListKeys returns the keys by kind, newest first.
func (s *Service) ListKeys(ctx context.Context) ([]structs.Key, error) {
	state := s.Replicas.Root.Store.State()
	if state.Cluster == nil {
		return nil, replica.ErrStarting
	}

	leaderless := s.Replicas.Leaderless()

	var keys []structs.Key
	var counted *census
	for _, record := range state.Cluster.Keys {
		key := describe(record, state.Cluster)
		if record.State != structs.KeyActive && record.Hash == "" {
			if counted == nil {
				counted = s.takeCensus(ctx, state)
			}
			d := counted.dependentsOf(record, s.Replicas, leaderless)
			key.Dependents, key.DependentCount, key.Settling = append(key.Dependents, d.names...), d.count, d.settling
		}
		keys = append(keys, key)
	}

	slices.SortStableFunc(keys, func(a, b structs.Key) int {
		return cmp.Compare(slices.Index(structs.KeyKinds, a.Kind), slices.Index(structs.KeyKinds, b.Kind))
	})
	return keys, nil
}

func describe(record root.Key, cluster *root.Cluster) structs.Key {
	key := structs.Key{Kind: record.Kind, ID: record.ID, State: record.State, CreatedAt: record.CreatedAt, Dependents: []string{}}
	for _, authority := range cluster.Authorities {
		if authority.ID != record.ID {
			continue
		}
		if certificate, err := x509.ParseCertificate(authority.Certificate); err == nil {
			key.ExpiresAt = &certificate.NotAfter
		}
		key.CertificateLifetime = structs.Duration(cmp.Or(authority.Lifetime, structs.DefaultCertificateLifetime))
	}
	return key
}

func (s *Service) currentCluster(ctx context.Context) (*root.Cluster, error) {
	if err := s.Replicas.Root.Sync(ctx); err != nil {
		return nil, err
	}
	if cluster := s.Replicas.Root.Store.State().Cluster; cluster != nil {
		return cluster, nil
	}
	return nil, replica.ErrStarting
}
