package rotation

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/gossip"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/auth"
	"github.com/twine/twine/server/ca"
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

// RotateKey makes a new key of a kind. The request is valid.
func (s *Service) RotateKey(
	ctx context.Context, key string, kind structs.KeyKind, request structs.RotateKeyRequest,
) (rotated structs.RotateKeyResponse, err error) {
	cluster, err := s.currentCluster(ctx)
	if err != nil {
		return rotated, err
	}

	command, token := &root.RotateKey{KeyKind: kind}, ""
	switch kind {
	case structs.KeyCA:
		err = nextAuthority(command, cluster, request.CertificateLifetime.Std())
	case structs.KeyGossip:
		command.ServerGossipKey, command.MachineGossipKey = make([]byte, gossip.KeyBytes), make([]byte, gossip.KeyBytes)
		_, _ = rand.Read(command.ServerGossipKey) // It never fails.
		_, _ = rand.Read(command.MachineGossipKey)
	case structs.KeySecret:
		command.SecretKeyID, err = s.Ring.Generate()
	case structs.KeyServerToken:
		token, err = nextToken(command, cluster, peer.RoleServer)
	case structs.KeyAgentToken:
		token, err = nextToken(command, cluster, peer.RoleMachine)
	}
	if err != nil {
		return rotated, err
	}

	err = fsm.Commit(ctx, s.Replicas.Root.Impatient(), fsm.Origin{Key: key}, command, &rotated)
	// After any other error the key may yet be committed.
	if unused := structs.CodeOf(err) == structs.CodeConflict || err == nil && rotated.ID != command.SecretKeyID; unused {
		_ = s.Ring.Erase(command.SecretKeyID) // One that stays seals nothing.
	}

	if err == nil && token != "" && rotated.ID != root.JoinTokenID(command.Token.Hash) {
		return structs.RotateKeyResponse{}, structs.Errorf(structs.CodeConflict,
			"this request has already made %s %s, whose text is shown only once: rotate again, and retire that one", kind, rotated.ID)
	}
	if err == nil {
		rotated.Secret = token
	}
	return rotated, err
}

func nextAuthority(command *root.RotateKey, cluster *root.Cluster, lifetime time.Duration) error {
	next, err := ca.New(cluster.ID, time.Now())
	if err != nil {
		return err
	}

	signer := ca.Authority(cluster.Authorities[0])
	next.Lifetime = cmp.Or(lifetime, signer.Lifetime)
	command.AuthorityID, command.Authority = signer.ID, root.Authority(next)
	command.Link, err = signer.Link(next)
	return err
}

func nextToken(command *root.RotateKey, cluster *root.Cluster, role peer.Role) (string, error) {
	pin, err := ca.Authority(cluster.Authorities[0]).Pin()
	token := peer.NewJoinToken(role, pin)

	command.AuthorityID = cluster.Authorities[0].ID
	name := string(command.KeyKind) + "-" + root.JoinTokenID(token.Hash())
	command.Token = &root.Token{Hash: token.Hash(), Name: name, Use: auth.JoinUses[role]}
	return token.String(), err
}

// RetireKeys drops keys that nothing depends on, or that the request forces.
func (s *Service) RetireKeys(
	ctx context.Context, key string, kind structs.KeyKind, request structs.RetireKeysRequest,
) (retired structs.RetireKeysResponse, err error) {
	cluster, err := s.currentCluster(ctx)
	if err != nil {
		return retired, err
	}

	// A refusal is left to the log, which knows whether this is a repeat.
	command := &root.RetireKeys{KeyKind: kind, Request: request}
	records, _ := cluster.ToRetire(kind, request.ID)
	if err := s.checkUnneeded(ctx, records, request.Force); err != nil {
		return retired, err
	}
	for _, record := range records {
		command.Cleared = append(command.Cleared, record.ID)
	}

	err = fsm.Commit(ctx, s.Replicas.Root.Impatient(), fsm.Origin{Key: key}, command, &retired)
	return retired, err
}

func (s *Service) checkUnneeded(ctx context.Context, records []root.Key, force bool) error {
	records = slices.DeleteFunc(slices.Clone(records), func(key root.Key) bool { return key.State != structs.KeyOld || key.Hash != "" })
	if len(records) == 0 {
		return nil
	}

	counted := s.takeCensus(ctx, s.Replicas.Root.Store.State())
	var behind []string
	if records[0].Kind == structs.KeySecret {
		syncing, cancel := context.WithTimeout(ctx, stepTimeout)
		defer cancel()
		behind = s.Replicas.SyncAll(syncing)
	}

	for _, record := range records {
		d := counted.dependentsOf(record, s.Replicas, behind)
		switch {
		// To force it would destroy values that can still be saved.
		case d.values && counted.holders(record.ID) > 0:
			return refusal(record, d, "they are being sealed again, which -force cannot skip")
		case d.count > 0 && !force:
			unforced := refusal(record, d, "bring them back or replace them, or use -force")
			unforced.Field = "force"
			return unforced
		}
	}
	return nil
}

func refusal(key root.Key, d dependents, advice string) *structs.Error {
	names := strings.Join(d.names, ", ")
	if more := d.count - len(d.names); more > 0 {
		names += fmt.Sprintf(" and %d more", more)
	}
	if d.settling && !d.values {
		advice = "try again in a moment"
	}
	return structs.Errorf(structs.CodeConflict,
		"nothing was retired, because these still depend on %s key %s: %s; %s", key.Kind, key.ID, names, advice)
}
