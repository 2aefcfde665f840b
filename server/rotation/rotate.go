package rotation

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/gossip"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/auth"
	"github.com/twine/twine/server/ca"
	"github.com/twine/twine/structs"
)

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
