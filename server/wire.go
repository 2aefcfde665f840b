package server

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"errors"
	"net/http"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/auth"
	"github.com/twine/twine/server/fleetjob"
	"github.com/twine/twine/server/founding"
	"github.com/twine/twine/server/frontend"
	"github.com/twine/twine/server/handoff"
	"github.com/twine/twine/server/httpapi"
	"github.com/twine/twine/server/images"
	"github.com/twine/twine/server/lease"
	"github.com/twine/twine/server/liveness"
	"github.com/twine/twine/server/maintenance"
	"github.com/twine/twine/server/membership"
	"github.com/twine/twine/server/move"
	"github.com/twine/twine/server/profile"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/server/scheduler"
	"github.com/twine/twine/server/stream"
	"github.com/twine/twine/server/taskcontrol"
	"github.com/twine/twine/structs"
)

// drainTimeout is how long requests get to finish when the server stops.
const drainTimeout = 2 * time.Second

// wire starts every loop and service of a server that is connected.
func (s *Server) wire(m *member) {
	logger := s.config.Logger
	strangers := &membership.Strangers{Replicas: s.replicas, Logger: logger}
	keeper := s.keepMembership(m)

	alive := liveness.NewService(s.replicas, m.rpc, logger.Named("liveness"))
	streams := stream.NewService(stream.Config{
		Name:           m.self.Name,
		Host:           m.self.Address,
		AllowSimulated: s.config.AllowSimulated,
		Replicas:       s.replicas,
		Liveness:       alive,
		Leases:         lease.NewService(s.replicas, m.rpc, s.metrics),
		Listener:       m.listener,
		RPC:            m.rpc,
		Registerer:     s.metrics,
		Logger:         logger.Named("stream"),
	})
	s.runGroups(alive, streams)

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
		Foreign:     strangers.Note,
		Logger:      logger.Named("peer"),
	})

	s.serveAPI(m, &frontend.Frontend{
		Self:       m.self,
		Replicas:   s.replicas,
		Alive:      m.directory.Alive,
		Answers:    keeper.Answers,
		Agents:     streams,
		CheckWrite: strangers.CheckWrite,
	})
}

func (s *Server) keepMembership(m *member) *membership.Keeper {
	keeper := &membership.Keeper{
		Self:        m.self,
		Hosts:       []string{m.self.Address, s.config.Bind.String(), m.self.Name},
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
	for _, group := range s.replicas.Groups() {
		s.lead(group, func(ctx context.Context, _ uint64) { keeper.Reconcile(ctx, group) })
	}
	return keeper
}

// runGroups starts each group's loops: some on every server, and the rest on its leader.
func (s *Server) runGroups(alive *liveness.Service, streams *stream.Service) {
	logger, rootGroup := s.config.Logger, s.replicas.Root

	s.run(streams.RouteRoot)
	for _, group := range s.replicas.Groups() {
		s.run(func(ctx context.Context) { alive.Relay(ctx, group, streams.Shed) })
	}

	s.lead(rootGroup.Group, func(ctx context.Context, term uint64) {
		alive.Judge(ctx, term, rootGroup.Group, liveness.OfRoot(rootGroup.Store))
	})

	s.lead(rootGroup.Group, (&maintenance.Loop{Store: rootGroup.Store, Log: rootGroup, Logger: logger.Named("maintenance")}).Run)
	s.lead(rootGroup.Group, (&profile.Loop{Store: rootGroup.Store, Log: rootGroup, Logger: logger.Named("profile")}).Run)

	metrics := scheduler.NewMetrics(s.metrics)
	s.runFleetJobs(streams, metrics)
	s.callControllers(streams)
	s.prepareImages(streams)

	pool := &handoff.Pool{Store: rootGroup.Store, Log: rootGroup, Reachable: func() bool { return rootGroup.Leader() != "" }}
	for _, held := range s.replicas.Shards {
		handing := &handoff.Loop{Name: held.Name, Store: held.Store, Log: held, Pool: pool, Logger: logger.Named("handoff")}
		scheduling := &scheduler.Loop{Store: held.Store, Log: held, Pool: pool, Metrics: metrics, Logger: logger.Named("scheduler")}

		s.run(func(ctx context.Context) { streams.RouteShard(ctx, held) })
		s.run(func(ctx context.Context) { streams.CommitReports(ctx, held) })
		s.lead(held.Group, scheduling.Run)
		s.lead(held.Group, handing.Run)
		s.lead(held.Group, func(ctx context.Context, term uint64) { streams.Leases.Keep(ctx, term, held) })
		s.lead(held.Group, (&move.Loop{Store: held.Store, Log: held, Logger: logger.Named("move")}).Run)
		s.lead(held.Group, func(ctx context.Context, term uint64) {
			alive.Judge(ctx, term, held.Group, liveness.OfShard(held.Store))
		})
	}
}

// callControllers has each store's leader ask the controllers of its jobs.
func (s *Server) callControllers(streams *stream.Service) {
	key := func() ed25519.PrivateKey {
		return ed25519.NewKeyFromSeed(s.replicas.Root.Store.State().Cluster.ControlKeys[0])
	}
	phone, metrics := &taskcontrol.Phone{Agents: streams, Key: key}, taskcontrol.NewMetrics(s.metrics)

	start := func(group replica.Group, store *shard.Store, log fsm.Log) {
		loop := &taskcontrol.Loop{Store: store, Log: log, Phone: phone, Metrics: metrics, Logger: s.config.Logger.Named("control")}
		s.lead(group, func(ctx context.Context, term uint64) {
			if s.replicas.Await(ctx, structs.DefaultEntitlement) {
				loop.Run(ctx, term)
			}
		})
	}

	start(s.replicas.Root.Group, s.replicas.Fleet.Store, s.replicas.Fleet)
	for _, held := range s.replicas.Shards {
		start(held.Group, held.Store, held)
	}
}

// prepareImages has each store's leader pin and pull the images of its jobs.
func (s *Server) prepareImages(streams *stream.Service) {
	agents, metrics := &images.Agents{Caller: streams, Root: s.replicas.Root.Store}, images.NewMetrics(s.metrics)
	start := func(group replica.Group, store *shard.Store, log fsm.Log) {
		s.lead(group, (&images.Loop{Store: store, Log: log, Agents: agents, Metrics: metrics}).Run)
	}

	start(s.replicas.Root.Group, s.replicas.Fleet.Store, s.replicas.Fleet)
	for _, held := range s.replicas.Shards {
		start(held.Group, held.Store, held)
	}
}

// runFleetJobs starts for the fleet jobs' store, which is in root's group, what a shard has for its own.
func (s *Server) runFleetJobs(streams *stream.Service, metrics *scheduler.Metrics) {
	logger, fleet := s.config.Logger.Named("fleet"), s.replicas.Fleet
	scheduling := &scheduler.Loop{Store: fleet.Store, Log: fleet, Metrics: metrics, Logger: logger}
	mirroring := &fleetjob.Loop{Replicas: s.replicas, Logger: logger}

	s.run(streams.RouteFleet)
	s.run(streams.CommitFleetReports)
	s.lead(s.replicas.Root.Group, scheduling.Run)
	s.lead(s.replicas.Root.Group, mirroring.Run)
}

func (s *Server) serveAPI(m *member, front *frontend.Frontend) {
	s.metrics.MustRegister(front, frontend.EntitlementMetrics{Frontend: front}, frontend.WindowMetrics{Frontend: front},
		frontend.ProfileMetrics{Frontend: front})
	s.metrics.MustRegister(frontend.ServiceMetrics{Frontend: front})

	logger := s.config.Logger.Named("api")
	handler := httpapi.New(httpapi.Config{
		Auth:         &auth.Callers{Tokens: s.enroller.Tokens, Replicas: s.replicas},
		Cluster:      front,
		Jobs:         front,
		Plans:        front,
		Moves:        front,
		Control:      front,
		Windows:      front,
		Profiles:     front,
		Drains:       front,
		Versions:     front,
		Logs:         front,
		Services:     front,
		Machines:     front,
		Events:       front,
		Entitlements: front,
		Gatherer:     s.metrics,
		Logger:       logger,
	})
	api := httpapi.NewServer(handler, &tls.Config{
		MinVersion:     tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return m.credentials.TLSCertificate(), nil },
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
