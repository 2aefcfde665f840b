// Package stream keeps a machine in touch with its cluster: one stream to any
// server, the callbacks that a server asks for, and the machine's gossip pool.
// It must not know what a task is doing, or what is done with a desired set.
package stream

import (
	"context"
	"errors"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// maxQueuedReports bounds the messages that wait for a slow stream.
const maxQueuedReports = 64

// Handler receives what a stream brings, in order and from one goroutine. The
// stream is not read while a call blocks.
type Handler interface {
	// Opened and Closed enclose the time in which reports are sent.
	Opened()
	Closed()
	// Desired gets a set with all its specs, which it must not change.
	Desired(*peer.Desired)
	Acked([]peer.Ack)
	Leased(*peer.LeaseGrant)
}

// Monitor checks the machine's health.
type Monitor interface {
	// Health is asked for each heartbeat.
	Health() *peer.Health
	// HearTime gets the time in each answer to one, and the machine's own.
	HearTime(server, own time.Time)
}

// Catalog says which jobs to follow, and takes the news of them.
type Catalog interface {
	SetConnected(bool)
	// Wished signals when Wishes may return something other than nil.
	Wished() <-chan struct{}
	Wishes() *peer.ServiceWishes
	Hear(*peer.ServiceNews)
}

// Power takes what is said of power. Neither call may wait.
type Power interface {
	// Opened says that a new stream wants its first report.
	Opened()
	Hear(*peer.PowerOrder)
}

// Config is what a Stream needs.
type Config struct {
	// Dir is where the machine's pool is remembered.
	Dir         string
	Credentials *peer.Credentials
	// Bind is where gossip listens and connections come from. Advertise is what pool-mates are told.
	Bind      netip.Addr
	Advertise netip.Addr
	// Join are hosts to try beside those that the cluster has told of.
	Join  []string
	Hello peer.Hello

	// Gossip makes the machine a member of its pool.
	Gossip bool
	// Goodbye announces, when Run ends, that the agent expects to be back.
	Goodbye bool

	Handler Handler
	// Recovery may be nil.
	Recovery Recovery
	// Monitor, Catalog and Power may be nil.
	Monitor Monitor
	Catalog Catalog
	Power   Power
	// HearScrapes may be nil, and must not wait.
	HearScrapes func([]peer.Scrape)
	// ServeLogs answers a call for logs. Several may run at once.
	ServeLogs func(ctx context.Context, call peer.LogsCall, send func(peer.LogBatch) error) error
	// ServeImages looks up and pulls images. Several may run at once.
	ServeImages func(ctx context.Context, call peer.ImageCall, send func(peer.ImageResult) error) error
	// ServeSession carries a user's session until it is over, and bounds how many run at once.
	ServeSession func(ctx context.Context, call peer.SessionCall, server structs.SessionLink) error
	// Measure says what runs use. Several may run at once.
	Measure func(ctx context.Context, call peer.UsageCall) peer.UsageResult
	// Exec runs a command in a task. Several may run at once.
	Exec   func(ctx context.Context, call peer.ExecCall) peer.ExecResult
	Logger hclog.Logger
}

// Stream is a machine's link to its cluster.
type Stream struct {
	config    Config
	dialer    *peer.Dialer
	hosts     *hosts
	pool      *pool
	callbacks *callbacks
	host      *hostNews

	reports chan peer.Reports
	leases  chan peer.LeaseRequest
	volumes chan peer.VolumeFindings
	power   chan peer.PowerReport
	usage   chan peer.UsageReport
	open    atomic.Bool

	// backOff and said belong to the goroutine of Run.
	backOff backOff
	// said holds the troubles that have been logged since a stream was last open.
	said map[string]bool
}

// New reads what is remembered of the pool. Nothing is sent until Run.
func New(config Config) (*Stream, error) {
	s := &Stream{
		config:  config,
		dialer:  &peer.Dialer{Credentials: config.Credentials, Source: config.Bind},
		hosts:   &hosts{join: config.Join, servers: config.Credentials.Servers()},
		reports: make(chan peer.Reports, maxQueuedReports),
		leases:  make(chan peer.LeaseRequest, 1),
		volumes: make(chan peer.VolumeFindings, 1),
		power:   make(chan peer.PowerReport, 1),
		usage:   make(chan peer.UsageReport, 1),
		host:    newHostNews(config.Hello.Facts.Host),
		said:    map[string]bool{},
	}
	s.callbacks = &callbacks{
		dialer: s.dialer, serveLogs: config.ServeLogs, exec: config.Exec, serveImages: config.ServeImages, logger: config.Logger,
	}
	s.callbacks.serveSession, s.callbacks.measure, s.callbacks.recovery = config.ServeSession, config.Measure, config.Recovery

	var err error
	if s.pool, err = newPool(config, s.hosts, s.open.Load); err != nil {
		return nil, err
	}
	return s, nil
}

// Authorities returns the cluster's CA certificates, in DER.
func (s *Stream) Authorities() [][]byte { return s.config.Credentials.Authorities() }

// Send queues reports and never waits. They may be lost, as on any stream.
func (s *Stream) Send(reports peer.Reports) {
	select {
	case s.reports <- reports:
	default:
	}
}

// AskForLeases queues a request, made now by the boot clock, and never waits. It may be lost.
func (s *Stream) AskForLeases(boot string, now time.Duration) {
	select {
	case s.leases <- peer.LeaseRequest{Machine: s.config.Hello.Machine, BootID: boot, AskedAt: now}:
	default:
	}
}

// SendVolumes queues findings and never waits. They may be lost.
func (s *Stream) SendVolumes(findings []peer.VolumeFinding) {
	if !s.open.Load() {
		return
	}
	select {
	case s.volumes <- peer.VolumeFindings{Machine: s.config.Hello.Machine, Findings: findings}:
	default:
	}
}

// SendPower queues a report in place of any that still waits. It never waits, and is for one goroutine.
func (s *Stream) SendPower(report peer.PowerReport) {
	if s.dropPower(); s.open.Load() {
		s.power <- report
	}
}

func (s *Stream) dropPower() {
	select {
	case <-s.power:
	default:
	}
}

// Run keeps a stream open until ctx ends.
func (s *Stream) Run(ctx context.Context) {
	var background sync.WaitGroup
	defer background.Wait()
	defer s.callbacks.running.Wait()
	background.Go(func() { s.pool.run(ctx) })

	for {
		conn, host := s.dial(ctx)
		if conn == nil {
			return
		}

		began := time.Now()
		err := s.converse(ctx, conn)
		if ctx.Err() != nil {
			return
		}

		if errors.Is(err, errFarewell) {
			s.stayAway(ctx)
		}
		if errors.Is(err, errFarewell) || errors.Is(err, errNewFacts) {
			continue
		}

		// A server that accepts and then hangs up must not be dialled in a tight loop.
		if time.Since(began) > peer.HeartbeatInterval {
			s.backOff.reset()
		}
		s.hosts.failed(host)
		s.noteEnd(host, err)

		select {
		case <-ctx.Done():
			return
		case <-time.After(s.backOff.next()):
		}
	}
}
