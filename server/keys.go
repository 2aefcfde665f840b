package server

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/server/founding"
	"github.com/twine/twine/server/rotation"
	"github.com/twine/twine/server/stream"
)

// keepKeys starts what renews certificates and rotates keys. It returns the answer to a member whose certificate has lapsed.
func (s *Server) keepKeys(m *member, streams *stream.Service) peer.RenewHandler {
	logger := s.config.Logger.Named("keys")

	s.keys.Serve(m.rpc)
	s.run(func(ctx context.Context) { s.keys.Fetch(ctx, s.replicas.Root.Store, m.rpc, logger) })

	keeper := &rotation.Keeper{
		Hosts: []string{m.self.Address, s.config.Bind.String(), m.self.Name}, Join: s.config.Join, Source: s.config.Bind,
		Replicas: s.replicas, Credentials: m.credentials, Ring: s.keys, Listener: m.listener, Pool: m.pool, Logger: logger,
		KeysChanged: func() error { return founding.RefreshAdmin(s.config.DataDir, s.replicas.Root.Store) },
	}
	// No caller is to be shown a certificate that expired while the server was off.
	if err := keeper.Upkeep(time.Now()); err != nil {
		logger.Warn("cannot keep this server's keys current", "error", err)
	}
	s.run(keeper.Run)
	s.run(keeper.Ask)

	s.rotation = &rotation.Service{
		Replicas: s.replicas, Credentials: m.credentials, Ring: s.keys, RPC: m.rpc, Machines: streams.KeyVersions, Logger: logger,
	}
	s.rotation.Serve()
	s.metrics.MustRegister(s.rotation)
	s.lead(s.replicas.Root.Group, s.rotation.Lead)

	if s.apiCertificate != nil {
		s.run(func(ctx context.Context) { s.apiCertificate.Follow(ctx, logger) })
		promauto.With(s.metrics).NewGaugeFunc(prometheus.GaugeOpts{
			Name: "twine_api_certificate_expiry_timestamp_seconds", Help: "When the certificate in -api-cert expires.",
		}, s.apiCertificate.Expiry)
	}

	return func(ctx context.Context, applicant peer.Applicant) (peer.JoinResponse, error) {
		if applicant.Identity.Role == peer.RoleServer {
			return keeper.RenewServer(ctx, applicant)
		}
		return streams.RenewLapsed(ctx, applicant)
	}
}
