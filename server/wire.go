package server

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/auth"
	"github.com/twine/twine/server/autoscale"
	"github.com/twine/twine/server/founding"
	"github.com/twine/twine/server/frontend"
	"github.com/twine/twine/server/httpapi"
	"github.com/twine/twine/server/lease"
	"github.com/twine/twine/server/liveness"
	"github.com/twine/twine/server/membership"
	"github.com/twine/twine/server/power"
	"github.com/twine/twine/server/queuecall"
	"github.com/twine/twine/server/stream"
	"github.com/twine/twine/server/trend"
	"github.com/twine/twine/server/ui"
	"github.com/twine/twine/server/usage"
)

// drainTimeout is how long requests get to finish when the server stops.
const drainTimeout = 2 * time.Second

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
		ServersChanged: func(state *root.State) error {
			m.pool.Rejoin()
			return founding.RefreshAdmin(s.config.DataDir, state)
		},
	}

	s.require(keeper.Run)
	s.run(func(ctx context.Context) { m.directory.Follow(ctx, m.pool) })
	s.lead(s.replicas.Root.Group, func(ctx context.Context, _ uint64) { keeper.Reseat(ctx, m.directory.Alive) })
	return keeper
}

func (s *Server) serveAPI(m *member, front *frontend.Frontend) {
	s.metrics.MustRegister(front, frontend.EntitlementMetrics{Frontend: front}, frontend.WindowMetrics{Frontend: front},
		frontend.ProfileMetrics{Frontend: front})
	s.metrics.MustRegister(frontend.SchedulerMetrics{Frontend: front})
	s.metrics.MustRegister(frontend.ServiceMetrics{Frontend: front}, frontend.VolumeMetrics{Frontend: front},
		frontend.SecretMetrics{Frontend: front}, frontend.ScheduleMetrics{Frontend: front}, frontend.PowerMetrics{Frontend: front})

	s.metrics.MustRegister(frontend.AutoscaleMetrics{Frontend: front})

	holdings := &trend.Holdings{Root: s.replicas.Root.Store.State}
	s.run(holdings.Run)

	logger := s.config.Logger.Named("api")
	handler := httpapi.New(httpapi.Config{
		Auth:         &auth.Callers{Tokens: s.enroller.Tokens, Replicas: s.replicas},
		Tokens:       m.issuer,
		Audit:        m.audit,
		Cluster:      front,
		Jobs:         front,
		Plans:        front,
		Moves:        front,
		Control:      front,
		Windows:      front,
		Profiles:     front,
		Shards:       front,
		Backups:      front,
		Drains:       front,
		Versions:     front,
		Tasks:        front,
		Logs:         front,
		Services:     front,
		Discovery:    front,
		Secrets:      front,
		Volumes:      front,
		Queues:       front,
		Schedules:    front,
		Schedulers:   front,
		Loads:        front,
		Power:        front,
		Upgrades:     s.serveUpgrades(m),
		Machines:     front,
		Events:       front,
		Entitlements: front,
		Keys:         s.rotation,
		Checkups:     s.newCheckups(m, front),
		Links:        auth.NewLinks(m.self.ID, s.replicas.Root, m.rpc),
		Trends:       holdings,
		Gatherer:     s.metrics,
		Logger:       logger,
	})
	api := httpapi.NewServer(ui.Beside(handler), &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: s.apiCertificate.Or(m.credentials.TLSCertificate),
	}, logger)

	s.require(func(context.Context) error {
		if err := api.ServeTLS(m.apiListener, "", ""); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	s.run(func(ctx context.Context) {
		<-ctx.Done()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
		defer cancel()
		if api.Shutdown(ctx) != nil {
			_ = api.Close()
		}
	})
}
