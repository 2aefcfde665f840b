// Package lockout gets an operator who has lost every admin token a new one. The proof is a server's own key, shown on
// the peer port, and each use is in the audit log. It knows nothing of the HTTP API.
package lockout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/audit"
	"github.com/twine/twine/server/auth"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

// stepTimeout bounds each message of a recovery.
const stepTimeout = 15 * time.Second

// Service is a server's end.
type Service struct {
	Root   *replica.Root
	Issuer *auth.Issuer
	Audit  *audit.Service
}

type recoveryRequest struct {
	Name string `codec:"name"`
}

type recoveryResponse struct {
	Error  *structs.Error   `codec:"error,omitempty"`
	Token  structs.NewToken `codec:"token"`
	Config api.Config       `codec:"config"`
}

// Serve answers one caller of peer.ProtocolAdmin.
func (s *Service) Serve(ctx context.Context, conn *peer.Conn) {
	var request recoveryRequest
	if conn.Receive(&request, stepTimeout) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, api.WriteTimeout)
	defer cancel()

	entry := structs.AuditEntry{From: conn.RemoteAddress().String(), Action: structs.AuditRecovery, Targets: []string{request.Name}}
	defer s.Audit.Begin(entry)()

	var response recoveryResponse
	by, err := s.diskOf(ctx, conn.Identity().ID)
	if err == nil {
		response.Token, err = s.Issuer.RecoverAdmin(ctx, request.Name, by)
	}
	if entry.Token, entry.Outcome = by, structs.AuditOK; err != nil {
		response.Error, entry.Outcome = structs.AsError(err), string(structs.CodeOf(err))
	} else {
		response.Config = clientConfig(s.Root.Store.State(), response.Token.Secret)
	}

	s.Audit.Record(entry)
	_ = conn.Send(response, stepTimeout) // A caller who misses it can ask again.
}

func clientConfig(state *root.State, token string) api.Config {
	config := api.Config{CA: auth.AuthoritiesPEM(state.Cluster), Token: token}
	for _, host := range state.ServerHosts() {
		config.Addresses = append(config.Addresses, api.Address(host))
	}
	return config
}

// diskOf names the caller, once root has confirmed that its key is still a server's.
func (s *Service) diskOf(ctx context.Context, id string) (string, error) {
	if err := s.Root.Sync(ctx); err != nil {
		return "", err
	}
	if server := s.Root.Store.State().Server(id); server != nil {
		return "the disk of server " + server.Name, nil
	}
	return "", structs.Errorf(structs.CodeForbidden, "this data dir is not that of one of the cluster's servers")
}

// Recover asks each server in turn for the token, with the key that is in the directory of a server's state.
func Recover(ctx context.Context, dir, name string) (structs.NewToken, api.Config, error) {
	if _, err := os.Stat(filepath.Join(dir, peer.CredentialsFile)); err != nil {
		return structs.NewToken{}, api.Config{}, fmt.Errorf("%w: name a server's data dir with -data-dir, as a user who can read it", err)
	}
	credentials, err := peer.BorrowCredentials(dir)
	if err != nil {
		return structs.NewToken{}, api.Config{}, err
	}

	failures := []error{errors.New("no server made a token; most of them must be up")}
	for _, host := range credentials.Servers() {
		response, err := ask(ctx, &peer.Dialer{Credentials: credentials}, host, name)
		if err == nil {
			return response.Token, response.Config, nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", host, err))
	}
	return structs.NewToken{}, api.Config{}, errors.Join(failures...)
}

func ask(ctx context.Context, dialer *peer.Dialer, host, name string) (response recoveryResponse, _ error) {
	conn, err := dialer.Dial(ctx, host, peer.ProtocolAdmin, "")
	if err != nil {
		return response, err
	}
	defer conn.Close()

	if err = conn.Send(recoveryRequest{Name: name}, stepTimeout); err == nil {
		err = conn.Receive(&response, stepTimeout)
	}
	if err == nil && response.Error != nil {
		err = response.Error
	}
	return response, err
}
