// Package stream is the servers' end of the agents' streams. Any server can hold any
// stream: it sends the machine's stamped desired set from its own replica, and passes
// heartbeats and reports on to the leader. It decides nothing about tasks.
package stream

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/server/keyring"
	"github.com/twine/twine/server/lease"
	"github.com/twine/twine/server/liveness"
	"github.com/twine/twine/server/power"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/server/usage"
	"github.com/twine/twine/structs"
)

// Config is what a Service works with.
type Config struct {
	// Name and Host are this server's.
	Name string
	Host string
	// AllowSimulated lets simulated fleets open streams.
	AllowSimulated bool

	Replicas   *replica.Set
	Keys       *keyring.Ring
	Directory  Directory
	Liveness   *liveness.Service
	Leases     *lease.Service
	Power      *power.Service
	Usage      *usage.Service
	Listener   *peer.Listener
	RPC        *peer.RPC
	Registerer prometheus.Registerer
	Logger     hclog.Logger
}

// Service holds one server's streams.
type Service struct {
	Config

	// reports has a queue for each shard, and fleetReports is that of the fleet jobs.
	reports      map[string]chan queuedReports
	fleetReports chan queuedReports
	queuedBytes  atomic.Int64
	hub          hub

	shedWarning, keyWarning, renewWarning rate.Sometimes
	renewals                              prometheus.Counter
	evictions                             prometheus.Counter

	mutex    sync.Mutex
	sessions map[*session]struct{}
	// holders has the session of each machine, by its id.
	holders map[string]*session
	tickets map[string]*ticket
}

// NewService returns a Service that accepts agents on the listener.
func NewService(config Config) *Service {
	s := &Service{
		Config:       config,
		reports:      map[string]chan queuedReports{},
		fleetReports: make(chan queuedReports, maxQueuedReports),
		sessions:     map[*session]struct{}{},
		holders:      map[string]*session{},
		shedWarning:  rate.Sometimes{Interval: time.Minute},
		keyWarning:   rate.Sometimes{Interval: time.Minute},
		renewWarning: rate.Sometimes{Interval: time.Minute},
		hub:          hub{directory: config.Directory, watches: map[structs.JobID]*watch{}},
		tickets:      map[string]*ticket{},
	}

	promauto.With(config.Registerer).NewGaugeFunc(
		prometheus.GaugeOpts{Name: "twine_agent_streams", Help: "Agent streams that this server holds."},
		func() float64 {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			return float64(len(s.sessions))
		})
	promauto.With(config.Registerer).NewGaugeFunc(
		prometheus.GaugeOpts{Name: "twine_service_watches", Help: "Jobs that this server's agents follow, for DNS and templates."}, s.hub.count)

	s.renewals = promauto.With(config.Registerer).NewCounter(
		prometheus.CounterOpts{Name: "twine_certificate_renewals_total", Help: "Certificates that this server has renewed for agents."})
	s.evictions = promauto.With(config.Registerer).NewCounter(
		prometheus.CounterOpts{Name: "twine_reclaim_evictions_total", Help: "Evictions of opportunistic tasks that its agents have reported."})

	summonMethod.Handle(config.RPC, s.summon)
	config.Listener.Handle(peer.ProtocolStream, s.serveStream)
	config.Listener.Handle(peer.ProtocolCallback, s.serveCallback)
	return s
}
