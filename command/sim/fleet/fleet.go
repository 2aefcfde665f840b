// Package fleet joins simulated machines to a real cluster, over the real agent protocol.
// Their tasks report running, and have no process. It knows nothing of
// the command line.
package fleet

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// MaxStreams bounds the connections of one fleet.
const MaxStreams = 10_000

// The pause before a stream is dialled again doubles between these, as an agent's does.
const firstPause, longestPause = 25 * time.Millisecond, 2 * time.Second

// Config describes a fleet and where it joins.
type Config struct {
	Shape

	// Streams is how many connections the machines are dealt out over, each with an identity of its own.
	Streams int
	// Join lists servers, and Token returns an agent's join token.
	Join  []string
	Token func() (string, error)

	// Joined is called whenever the last stream that was missing has had its machines accepted.
	Joined func(server string)
	Logger hclog.Logger
}

// fleet is what its streams share.
type fleet struct {
	Config

	joined     atomic.Int64
	complaints rate.Sometimes
}

// Run simulates the fleet until ctx ends, or a server refuses it for good.
func Run(ctx context.Context, config Config) error {
	config.Streams = max(1, min(config.Streams, config.Machines))
	f := &fleet{Config: config, complaints: rate.Sometimes{Interval: 10 * time.Second}}

	running, ctx := errgroup.WithContext(ctx)
	running.Go(func() error {
		for number := range f.Streams {
			credentials, err := peer.Enroll(ctx, peer.EnrollConfig{
				Role:    peer.RoleMachine,
				Hosts:   f.Join,
				Token:   f.Token,
				Request: peer.JoinRequest{Name: f.Prefix, SimulatedFleet: true},
				Logger:  f.Logger,
			})
			if err != nil {
				return err
			}
			running.Go(func() error { return f.keepStream(ctx, number, credentials) })
		}
		return nil
	})
	return running.Wait()
}

func (f *fleet) keepStream(ctx context.Context, number int, credentials *peer.Credentials) error {
	hosts, pause := slices.Concat(f.Join, credentials.Servers()), firstPause

	for turn := number; ; turn++ {
		s := &stream{fleet: f, number: number, credentials: credentials, tasks: map[bool]*tasks{false: newTasks(), true: newTasks()}}
		err := s.run(ctx, hosts[turn%len(hosts)])
		if len(s.servers) > 0 {
			hosts = slices.Concat(f.Join, s.servers)
		}
		if pause = min(2*pause, longestPause); s.whole {
			f.joined.Add(-1)
			pause = firstPause
		}

		if code := structs.CodeOf(err); ctx.Err() != nil || code == structs.CodeForbidden || code == structs.CodeInvalid {
			return cmp.Or(ctx.Err(), err)
		}
		f.complaints.Do(func() { f.Logger.Warn("the fleet lacks a stream, and tries again", "error", err) })

		select {
		case <-ctx.Done():
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
	}
}

// address is every simulated machine's. It is loopback, so that nothing that follows it leaves its own host.
var address = netip.AddrFrom4([4]byte{127, 0, 0, 1})
