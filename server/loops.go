package server

import (
	"context"
	"crypto/ed25519"
	"sync"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/autoscale"
	"github.com/twine/twine/server/delegation"
	"github.com/twine/twine/server/fleetjob"
	"github.com/twine/twine/server/handoff"
	"github.com/twine/twine/server/images"
	"github.com/twine/twine/server/interference"
	"github.com/twine/twine/server/liveness"
	"github.com/twine/twine/server/maintenance"
	"github.com/twine/twine/server/membership"
	"github.com/twine/twine/server/migrate"
	"github.com/twine/twine/server/move"
	"github.com/twine/twine/server/profile"
	"github.com/twine/twine/server/rebalance"
	"github.com/twine/twine/server/reclaim"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/server/scheduler"
	"github.com/twine/twine/server/stream"
	"github.com/twine/twine/server/taskcontrol"
)

// groupLoops is what the loops of all groups share.
type groupLoops struct {
	*Server

	keeper  *membership.Keeper
	alive   *liveness.Service
	streams *stream.Service
	scaling *autoscale.Service

	turnstile scheduler.Turnstile

	planning    *scheduler.Metrics
	controlling *taskcontrol.Metrics
	pulling     *images.Metrics
	inferring   *interference.Metrics
	rebalancing *rebalance.Metrics
	reclaiming  *reclaim.Metrics
}

type (
	// A loop runs on every server, for as long as its group is open.
	loop = func(ctx context.Context)
	// A duty runs on the group's leader, for one term.
	duty = func(ctx context.Context, term uint64)
)

// runGroups starts the loops of root, and those of each shard when it is opened.
func (s *Server) runGroups(keeper *membership.Keeper, alive *liveness.Service, streams *stream.Service, scaling *autoscale.Service) {
	g := &groupLoops{
		Server: s, keeper: keeper, alive: alive, streams: streams, scaling: scaling, turnstile: scheduler.NewTurnstile(),
		planning: scheduler.NewMetrics(s.metrics), controlling: taskcontrol.NewMetrics(s.metrics), pulling: images.NewMetrics(s.metrics),
		rebalancing: rebalance.NewMetrics(s.metrics),
		inferring:   interference.NewMetrics(s.metrics),
		reclaiming:  reclaim.NewMetrics(s.metrics),
	}
	s.run(g.runRoot)
	s.require(func(ctx context.Context) error { return s.replicas.Follow(ctx, g.runShard) })
}

// runRoot also has, for the fleet jobs' store, what a shard has for its own.
func (g *groupLoops) runRoot(ctx context.Context) {
	logger, group, fleet := g.config.Logger, g.replicas.Root, g.replicas.Fleet

	g.runGroup(ctx, group.Group, liveness.OfRoot(group.Store),
		[]loop{g.streams.RouteRoot, g.streams.RouteFleet, g.streams.CommitFleetReports, g.streams.Power.Relay, g.streams.Usage.Relay},
		g.streams.Power.Lead,
		func(ctx context.Context, term uint64) {
			g.streams.Usage.Keep(ctx, term, group.Name, fleet.Store, fleet)
		},
		g.onceResumed((&maintenance.Loop{Store: group.Store, Log: group, Logger: logger.Named("maintenance")}).Run),
		g.onceResumed((&profile.Loop{Store: group.Store, Log: group, Logger: logger.Named("profile")}).Run),
		g.onceResumed((&scheduler.Loop{Store: fleet.Store, Log: fleet, Metrics: g.planning, Logger: logger.Named("fleet")}).Run),
		(&fleetjob.Loop{Replicas: g.replicas, Logger: logger.Named("fleet")}).Run,
		g.callControllers(fleet.Store, fleet), g.prepareImages(fleet.Store, fleet))
}

func (g *groupLoops) runShard(ctx context.Context, held *replica.Shard) {
	logger, rootGroup := g.config.Logger.With("shard", held.Name), g.replicas.Root
	// While a restored cluster is held, its shards copy what root has decided, and ask it for nothing.
	reachable := func() bool { return rootGroup.Leader() != "" && !rootGroup.Store.State().Held() }
	pool := &handoff.Pool{Store: rootGroup.Store, Log: rootGroup, Reachable: reachable}

	g.runGroup(ctx, held.Group, liveness.OfShard(held.Store),
		[]loop{
			func(ctx context.Context) { g.streams.RouteShard(ctx, held) },
			func(ctx context.Context) { g.streams.CommitReports(ctx, held) },
		},
		g.onceResumed((&scheduler.Loop{
			Store: held.Store, Log: held, Pool: pool, Turnstile: g.turnstile, Metrics: g.planning, Logger: logger.Named("scheduler"),
		}).Run),
		(&handoff.Loop{Name: held.Name, Store: held.Store, Log: held, Pool: pool, Logger: logger.Named("handoff")}).Run,
		g.onceResumed((&move.Loop{Store: held.Store, Log: held, Replicas: g.replicas, Logger: logger.Named("move")}).Run),
		g.onceResumed((&rebalance.Loop{
			Store: held.Store, Log: held, Pool: pool, Shards: g.replicas.StateOf, Power: g.streams.Power, Metrics: g.rebalancing,
		}).Run),
		g.onceResumed((&interference.Loop{Name: held.Name, Log: held, Usage: g.streams.Usage, Metrics: g.inferring}).Run),
		g.onceResumed((&reclaim.Loop{Name: held.Name, Log: held, Usage: g.streams.Usage, Metrics: g.reclaiming}).Run),
		g.onceResumed((&delegation.Loop{Store: held.Store, Log: held, Logger: logger.Named("delegation")}).Run),
		g.onceResumed((&migrate.Loop{Name: held.Name, Replicas: g.replicas, Logger: logger.Named("migrate")}).Run),
		func(ctx context.Context, term uint64) { g.streams.Leases.Keep(ctx, term, held) },
		func(ctx context.Context, term uint64) { g.streams.Usage.Keep(ctx, term, held.Name, held.Store, held) },
		g.onceResumed(func(ctx context.Context, term uint64) { g.scaling.Run(ctx, term, held) }),
		g.callControllers(held.Store, held), g.prepareImages(held.Store, held))
}

// runGroup runs a group's own loops and duties, with those that every group has, until ctx ends.
func (g *groupLoops) runGroup(ctx context.Context, group replica.Group, subject liveness.Subject, loops []loop, duties ...duty) {
	loops = append(loops, func(ctx context.Context) { g.alive.Relay(ctx, group, g.streams.Shed) })
	duties = append(duties,
		func(ctx context.Context, term uint64) { g.alive.Judge(ctx, term, group, subject) },
		func(ctx context.Context, _ uint64) { g.alive.StayInReach(ctx, group) },
		func(ctx context.Context, _ uint64) { g.keeper.Reconcile(ctx, group) })

	var running sync.WaitGroup
	for _, run := range loops {
		running.Go(func() { run(ctx) })
	}
	for _, work := range duties {
		running.Go(func() { group.Lead(ctx, work) })
	}
	running.Wait()
}

// callControllers returns the duty of asking the controllers of a store's jobs.
func (g *groupLoops) callControllers(store *shard.Store, log fsm.Log) duty {
	key := func() ed25519.PrivateKey {
		return ed25519.NewKeyFromSeed(g.replicas.Root.Store.State().Cluster.ControlKeys[0])
	}
	phone := &taskcontrol.Phone{Agents: g.streams, Key: key}
	calling := &taskcontrol.Loop{
		Store: store, Log: log, StateOf: g.replicas.StateOf, Phone: phone, Metrics: g.controlling, Logger: g.config.Logger.Named("control"),
	}

	return g.onceResumed(calling.Run)
}

// prepareImages returns the duty of pinning and pulling the images of a store's jobs.
func (g *groupLoops) prepareImages(store *shard.Store, log fsm.Log) duty {
	agents := &images.Agents{Caller: g.streams, Root: g.replicas.Root.Store, Keys: g.keys, StateOf: g.replicas.StateOf}
	return (&images.Loop{Store: store, Log: log, Agents: agents, Metrics: g.pulling}).Run
}
