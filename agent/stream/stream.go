// Package stream keeps a machine in touch with its cluster: one stream to any
// server, the callbacks that a server asks for, and the machine's gossip pool.
// It must not know what a task is doing, or what is done with a desired set.
package stream

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twine/twine/api/peer"
)

// maxQueuedReports bounds the messages that wait for a slow stream.
const maxQueuedReports = 64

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
	s.callbacks = &callbacks{config: &s.config, dialer: s.dialer}

	var err error
	if s.pool, err = newPool(config, s.hosts, s.open.Load); err != nil {
		return nil, err
	}
	return s, nil
}

// Authorities returns the cluster's CA certificates, in DER.
func (s *Stream) Authorities() [][]byte { return s.config.Credentials.Authorities() }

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
