package server

import (
	"context"
	"path/filepath"

	"github.com/twine/twine/api"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/server/audit"
	"github.com/twine/twine/server/auth"
	"github.com/twine/twine/server/lockout"
	"github.com/twine/twine/structs"
)

// openAccess starts what makes tokens, and the audit log.
func (s *Server) openAccess(m *member) error {
	log, err := audit.Open(filepath.Join(s.config.stateDir(), "audit"), m.self.Name, s.config.Logger.Named("audit"))
	if err != nil {
		return err
	}
	s.onClose(log.Close)

	m.issuer, m.audit = auth.NewIssuer(s.replicas.Root, m.rpc), audit.NewService(log, m.self.ID, s.replicas.Root.Store, m.rpc)
	s.metrics.MustRegister(m.issuer, log)
	s.run(log.Run)
	s.run(m.audit.Follow)
	m.listener.Handle(peer.ProtocolAdmin, (&lockout.Service{Root: s.replicas.Root, Issuer: m.issuer, Audit: m.audit}).Serve)
	return nil
}

// RecoverAdmin has the cluster make an admin token in the place of any with the name. The proof is the key in a
// server's data dir. That server may be running or not.
func RecoverAdmin(ctx context.Context, dataDir, name string) (structs.NewToken, api.Config, error) {
	return lockout.Recover(ctx, Config{DataDir: dataDir}.stateDir(), name)
}
