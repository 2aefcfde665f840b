// Package founding makes a new cluster: its id, its CA, its keys and its first tokens.
//
// All of those are saved before any is used, and the tokens are handed out only once
// the cluster can honour them, so a founder that crashes at any step goes on from
// there. The package knows nothing of a cluster's later life.
package founding

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/twine/twine/api/durable"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/gossip"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/auth"
	"github.com/twine/twine/server/ca"
	"github.com/twine/twine/structs"
)

const (
	charterFile    = "founding"
	clusterIDBytes = 8
	taskKeyBytes   = 32
)

// Charter is a founding that has begun and not finished. It holds the only copy of the tokens' secrets.
type Charter struct {
	Cluster     root.Cluster `codec:"cluster"`
	Tokens      []root.Token `codec:"tokens"`
	ServerToken string       `codec:"server_token"`
	AgentToken  string       `codec:"agent_token"`
	AdminToken  string       `codec:"admin_token"`

	path string
}

// Resume returns the unfinished founding in the server's directory, or nil.
func Resume(dir string) (*Charter, error) {
	charter := &Charter{path: filepath.Join(dir, charterFile)}

	data, err := os.ReadFile(charter.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = fsm.Unmarshal(data, charter)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", charter.path, err)
	}
	return charter, nil
}

// Begin makes a new cluster's secrets, and saves them in the server's directory.
func Begin(dir, secretKeyID string, now time.Time) (*Charter, error) {
	id := hex.EncodeToString(random(clusterIDBytes))
	authority, err := ca.New(id, now)
	if err != nil {
		return nil, err
	}
	pin, err := authority.Pin()
	if err != nil {
		return nil, err
	}

	charter := &Charter{path: filepath.Join(dir, charterFile), Cluster: root.Cluster{
		ID:                id,
		Generation:        uint64(now.UnixMilli()),
		FeatureLevel:      fsm.FeatureLevel,
		Authorities:       []root.Authority{root.Authority(authority)},
		ServerGossipKeys:  [][]byte{random(gossip.KeyBytes)},
		MachineGossipKeys: [][]byte{random(gossip.KeyBytes)},
		ControlKeys:       [][]byte{random(ed25519.SeedSize)},
		TaskKeys:          [][]byte{random(taskKeyBytes)},
		SecretKeys:        []string{secretKeyID},
	}}

	charter.addTokens("admin", pin)
	charter.Cluster.RecordFirstKeys(charter.Tokens, now)
	return charter, charter.save()
}

func (c *Charter) addTokens(adminName string, pin peer.Pin) {
	secret, admin := auth.NewAPIToken(adminName, structs.RoleAdmin)
	c.AdminToken, c.Tokens = secret, []root.Token{admin}
	c.ServerToken = c.addJoinToken("server", peer.RoleServer, pin)
	c.AgentToken = c.addJoinToken("agent", peer.RoleMachine, pin)
}

func (c *Charter) save() error {
	if err := durable.WriteFile(c.path, fsm.Marshal(c), 0o600); err != nil {
		return fmt.Errorf("saving the new cluster's keys: %w", err)
	}
	return nil
}

func (c *Charter) addJoinToken(name string, role peer.Role, pin peer.Pin) string {
	token := peer.NewJoinToken(role, pin)
	c.Tokens = append(c.Tokens, root.Token{Hash: token.Hash(), Name: name, Use: auth.JoinUses[role]})
	return token.String()
}

func random(bytes int) []byte {
	data := make([]byte, bytes)
	_, _ = rand.Read(data) // It never fails.
	return data
}

// Enroll answers the founder's own request to join.
func (c *Charter) Enroll(_ context.Context, request peer.JoinRequest) peer.JoinResponse {
	key, err := ca.RequestKey(request.CSR)
	if err != nil {
		return peer.JoinResponse{Error: structs.AsError(err)}
	}
	return auth.Credentials(&c.Cluster, peer.MemberID(key), request, []string{request.Address})
}

// Commit logs the founding in the root group.
func (c *Charter) Commit(ctx context.Context, log fsm.Log, founder root.Server) error {
	if c.Cluster.Restored != nil {
		return fsm.Commit(ctx, log, fsm.Origin{}, &root.Refound{Tokens: c.Tokens, Founder: founder}, nil)
	}
	command := &root.Found{Cluster: c.Cluster, Tokens: c.Tokens, Founder: founder}
	return fsm.Commit(ctx, log, fsm.Origin{}, command, nil)
}
