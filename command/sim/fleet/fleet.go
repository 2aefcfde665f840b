// Package fleet joins simulated machines to a real cluster, over the real agent protocol
// and one stream. Their tasks report running, and have no process. It knows nothing of
// the command line.
package fleet

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

const redialDelay = 500 * time.Millisecond

// Config describes a fleet and where it joins.
type Config struct {
	Shape

	// Join lists servers, and Token returns an agent's join token.
	Join  []string
	Token func() (string, error)

	// Joined is called whenever a server has accepted all the machines.
	Joined func(server string)
	Logger hclog.Logger
}

// Run simulates the fleet until ctx ends, or a server refuses it for good.
func Run(ctx context.Context, config Config) error {
	credentials, err := peer.Enroll(ctx, peer.EnrollConfig{
		Role:    peer.RoleMachine,
		Hosts:   config.Join,
		Token:   config.Token,
		Request: peer.JoinRequest{Name: config.Prefix, Fleet: true},
		Logger:  config.Logger,
	})
	if err != nil {
		return err
	}

	hosts := slices.Concat(config.Join, credentials.Servers())
	for turn, complaint := 0, ""; ; turn++ {
		s := &stream{config: config, credentials: credentials, tasks: map[bool]*tasks{false: newTasks(), true: newTasks()}}
		err := s.run(ctx, hosts[turn%len(hosts)])
		if len(s.servers) > 0 {
			hosts = slices.Concat(config.Join, s.servers)
		}

		switch code := structs.CodeOf(err); {
		case ctx.Err() != nil:
			return ctx.Err()
		case code == structs.CodeForbidden || code == structs.CodeInvalid:
			return err
		case err.Error() != complaint:
			complaint = err.Error()
			config.Logger.Warn("the fleet has no stream, and tries again", "error", err)
		}

		select {
		case <-ctx.Done():
		case <-time.After(redialDelay):
		}
	}
}

// address is every simulated machine's. It is loopback, so that nothing that follows it leaves its own host.
var address = netip.AddrFrom4([4]byte{127, 0, 0, 1})
