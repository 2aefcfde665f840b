package server

import (
	"context"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/server/auth"
	"github.com/twine/twine/server/autoscale"
	"github.com/twine/twine/server/founding"
	"github.com/twine/twine/server/frontend"
	"github.com/twine/twine/server/lease"
	"github.com/twine/twine/server/liveness"
	"github.com/twine/twine/server/membership"
	"github.com/twine/twine/server/power"
	"github.com/twine/twine/server/queuecall"
	"github.com/twine/twine/server/stream"
	"github.com/twine/twine/server/usage"
)

// wire starts every loop and service of a server that is connected.
func (s *Server) wire(m *member) {
	logger := s.config.Logger
	strangers := &membership.Strangers{Replicas: s.replicas, Logger: logger}
	keeper := s.keepMembership(m)

	front := &frontend.Frontend{
		Self: m.self, Replicas: s.replicas, Keys: s.keys, Alive: m.directory.Alive, Answers: keeper.Answers, CheckWrite: strangers.CheckWrite,
	}
	alive := liveness.NewService(s.replicas, m.rpc, logger.Named("liveness"))
	front.Power = power.NewService(s.replicas, m.rpc)
	front.Usage = usage.NewService(s.replicas, m.rpc, s.metrics)
	front.Autoscale = autoscale.NewService(s.replicas, m.rpc, front.Usage, s.metrics)
	streams := stream.NewService(stream.Config{
		Name:           m.self.Name,
		Host:           m.self.Address,
		AllowSimulated: s.config.AllowSimulated,
		Replicas:       s.replicas,
		Keys:           s.keys,
		Directory:      heldDirectory{front},
		Liveness:       alive,
		Leases:         lease.NewService(s.replicas, m.rpc, s.metrics),
		Power:          front.Power,
		Usage:          front.Usage,
		Listener:       m.listener,
		RPC:            m.rpc,
		Registerer:     s.metrics,
		Logger:         logger.Named("stream"),
	})
	front.Agents, front.Relay = streams, queuecall.New(streams)
	renew := s.keepKeys(m, streams)
	s.runGroups(keeper, alive, streams, front.Autoscale)

	s.enroller = &auth.Enroller{
		Tokens:         auth.NewTokens(s.replicas.Root),
		Replicas:       s.replicas,
		Liveness:       alive,
		AllowSimulated: s.config.AllowSimulated,
		Logger:         logger,
	}
	m.listener.HandleJoin(s.enroller.Join)

	// The peer port outlives the loops, because handing leadership over needs it.
	go m.listener.Serve(context.WithoutCancel(s.life), peer.ServeConfig{
		Credentials: m.credentials,
		Admit:       keeper.Admit,
		Renew:       renew,
		Foreign:     strangers.Note,
		Logger:      logger.Named("peer"),
	})

	s.keepBackups(m)
	s.serveAPI(m, front)
}

func (s *Server) keepMembership(m *member) *membership.Keeper {
	keeper := &membership.Keeper{
		Self:        m.self,
		Replicas:    s.replicas,
		Credentials: m.credentials,
		Listener:    m.listener,
		RPC:         m.rpc,
		Logger:      s.config.Logger,
		ServersChanged: func() error {
			m.pool.Rejoin()
			return founding.RefreshAdmin(s.config.DataDir, s.replicas.Root.Store)
		},
	}

	s.require(keeper.Run)
	s.run(func(ctx context.Context) { m.directory.Follow(ctx, m.pool) })
	s.lead(s.replicas.Root.Group, func(ctx context.Context, _ uint64) { keeper.Reseat(ctx, m.directory.Alive) })
	return keeper
}
