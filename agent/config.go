// Package agent wires together the parts that run tasks on one machine: the
// stream to the servers, the reconciler, the supervisor and the health checks.
// It carries out decisions and makes none, and knows nothing of the servers' insides.
package agent

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/twine/twine/agent/dns"
	"github.com/twine/twine/agent/health"
	"github.com/twine/twine/agent/profile"
	"github.com/twine/twine/agent/volume"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/gossip"
	"github.com/twine/twine/structs"
)

// Config is what an agent is told by its operator.
type Config struct {
	// DataDir is the agent's own directory. Tasks of other users must be able to
	// pass through it, so it gets mode 0711.
	DataDir string
	Name    string
	// Bind is where the agent listens and dials from. Advertise is what others
	// are told, and is Bind when unset.
	Bind      netip.Addr
	Advertise netip.Addr

	// Join are hosts of servers.
	Join []string
	// Token returns the join token. It may be nil, or fail, once the machine has joined.
	Token func() (string, error)
	// Enroll is set when a server runs in the same process. The agent then needs
	// no token, and leaves the gossip port to that server.
	Enroll func(context.Context, peer.JoinRequest) peer.JoinResponse

	Topology structs.Topology
	Labels   map[string]string
	// CPU and Memory are the capacity to offer. Zero means what is detected, less a reserve.
	CPU    structs.CPU
	Memory structs.Bytes
	// GPUs are the devices to offer. Nil means those that are detected, and empty means none.
	GPUs   []structs.GPUDevice
	Custom structs.CustomResources
	Type   string
	// Power is what the machine is said to draw. Its sensors are under the Root of Host.
	Power  structs.PowerRange
	Health health.Config
	Host   profile.Options

	Containers ContainerOptions
	DNS        dns.Options
	Volumes    volume.Options

	// Ephemeral ends every task and the supervisor when the agent stops.
	Ephemeral bool
	// Version is the agent's release.
	Version string
	Logger  hclog.Logger
}

// prepare fills in the defaults, and finds what is wrong before anything starts.
func (c *Config) prepare() error {
	c.Advertise = cmp.Or(c.Advertise, c.Bind)
	if c.Logger == nil {
		c.Logger = hclog.NewNullLogger()
	}

	if !c.Bind.IsValid() || c.Advertise.IsUnspecified() {
		return structs.Errorf(structs.CodeInvalid, "an agent needs an address of its own: give one with -bind or -advertise")
	}
	if err := structs.ValidateMemberName("machine", c.Name); err != nil {
		return err
	}

	if c.Enroll != nil {
		c.Join = append(slices.Clone(c.Join), c.taskAddress().String())
	} else if err := gossip.CheckPort(c.Bind); err != nil {
		return err
	}

	if err := os.MkdirAll(c.DataDir, 0o711); err != nil {
		return fmt.Errorf("make the agent's directory: %w", err)
	}
	// The mode must not depend on the umask.
	if err := os.Chmod(c.DataDir, 0o711); err != nil {
		return fmt.Errorf("make the agent's directory: %w", err)
	}
	return nil
}

func (c *Config) supervisorDir() string { return filepath.Join(c.DataDir, "supervisor") }

func (c *Config) memoryLink() string { return filepath.Join(c.DataDir, "memory") }

// taskAddress is where tasks listen, so it must be the machine's own. Behind a NAT, Advertise is not.
func (c *Config) taskAddress() netip.Addr {
	if c.Bind.IsUnspecified() {
		return c.Advertise
	}
	return c.Bind
}
