// Package stream is the servers' end of the agents' streams. Any server can hold any
// stream: it sends the machine's stamped desired set from its own replica, and passes
// heartbeats and reports on to the leader. It decides nothing about tasks.
package stream

import (
	"context"
	"sync"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/server/liveness"
	"github.com/twine/twine/server/replica"
)

// Config is what a Service works with.
type Config struct {
	// Name and Host are this server's.
	Name string
	Host string

	Replicas   *replica.Set
	Liveness   *liveness.Service
	Listener   *peer.Listener
	RPC        *peer.RPC
	Registerer prometheus.Registerer
	Logger     hclog.Logger
}

// Service holds one server's streams.
type Service struct {
	Config

	// reports has a queue for each shard.
	reports map[string]chan queuedReports

	mutex    sync.Mutex
	sessions map[string]*session
	tickets  map[string]*ticket
}

// NewService returns a Service that accepts agents on the listener.
func NewService(config Config) *Service {
	s := &Service{
		Config:   config,
		reports:  map[string]chan queuedReports{},
		sessions: map[string]*session{},
		tickets:  map[string]*ticket{},
	}
	for _, shard := range config.Replicas.Shards {
		s.reports[shard.Name] = make(chan queuedReports, maxQueuedReports)
	}

	promauto.With(config.Registerer).NewGaugeFunc(
		prometheus.GaugeOpts{Name: "twine_agent_streams", Help: "Agent streams that this server holds."},
		func() float64 {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			return float64(len(s.sessions))
		})

	summonMethod.Handle(config.RPC, s.summon)
	config.Listener.Handle(peer.ProtocolStream, s.serveStream)
	config.Listener.Handle(peer.ProtocolCallback, s.serveCallback)
	return s
}

// Shed ends the streams of a group's machines, so that their agents try another server.
func (s *Service) Shed(group string) {
	state := s.Replicas.Root.Store.State()

	s.mutex.Lock()
	defer s.mutex.Unlock()

	shed := 0
	for id, held := range s.sessions {
		if machine := state.Machines.Get(id); machine == nil || state.GroupOf(machine) == group {
			held.end()
			shed++
		}
	}
	if shed > 0 {
		s.Logger.Warn("no leader can be reached, so agents are sent to other servers", "group", group, "agents", shed)
	}
}

// hold makes the session its machine's one stream on this server, until ctx ends.
func (s *Service) hold(ctx context.Context, held *session) {
	s.mutex.Lock()
	defer s.mutex.Unlock()

	if old := s.sessions[held.machine]; old != nil {
		old.end()
	}
	s.sessions[held.machine] = held

	context.AfterFunc(ctx, func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if s.sessions[held.machine] == held {
			delete(s.sessions, held.machine)
		}
	})
}
