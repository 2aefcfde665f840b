package peer

import (
	"time"

	"github.com/twine/twine/structs"
)

// The timing of an agent's stream.
const (
	// HeartbeatInterval is how often an agent beats. The server answers each beat.
	HeartbeatInterval = 2 * time.Second
	// StreamTimeout is the silence after which an agent tries another server. It
	// leaves time to do so before the machine is declared down.
	StreamTimeout = 4 * time.Second

	beatSlot = 100 * time.Millisecond
)

// UntilNextBeat returns about HeartbeatInterval, to a round time on the clock. Agents whose clocks agree
// then beat in bursts, and a server that wakes once for many beats spends much less on each.
func UntilNextBeat(now time.Time) time.Duration {
	return now.Add(HeartbeatInterval).Round(beatSlot).Sub(now)
}

// AgentMessage is one frame from an agent to its server. One field is set. A
// frame with none that the reader knows is skipped, so that the protocol can grow.
type AgentMessage struct {
	Hello     *Hello     `codec:"hello,omitempty"`
	Heartbeat *Heartbeat `codec:"heartbeat,omitempty"`
	Reports   *Reports   `codec:"reports,omitempty"`
	Goodbye   *Goodbye   `codec:"goodbye,omitempty"`
	Simulate  *Simulate  `codec:"simulate,omitempty"`

	Lease    *LeaseRequest   `codec:"lease,omitempty"`
	Volumes  *VolumeFindings `codec:"volumes,omitempty"`
	Services *ServiceWishes  `codec:"services,omitempty"`
	Power    *PowerReport    `codec:"power,omitempty"`
	Usage    *UsageReport    `codec:"usage,omitempty"`
}

// ServerMessage is one frame from a server to an agent. One field is set.
type ServerMessage struct {
	// Time is the server's, in the answer to a heartbeat.
	Time time.Time `codec:"time,omitempty"`

	// Refusal ends the stream. It never means "run nothing": the agent keeps its
	// tasks, says why it was refused, and tries again.
	Refusal *structs.Error `codec:"refusal,omitempty"`
	Welcome *Welcome       `codec:"welcome,omitempty"`
	Desired *Desired       `codec:"desired,omitempty"`
	Acks    *Acks          `codec:"acks,omitempty"`
	Summons *Summons       `codec:"summons,omitempty"`
	Lease   *LeaseGrant    `codec:"lease,omitempty"`

	// FleetDesired is a set with Fleet, kept apart so that an agent that knows
	// of one set only does not take it for its owner's.
	FleetDesired *Desired `codec:"fleet_desired,omitempty"`

	// Specs are some of those that the next set of either kind uses, sent ahead
	// because all would not fit in its frame.
	Specs map[structs.SpecHash]*structs.TaskSpec `codec:"specs,omitempty"`
	// Secrets are sent ahead of the first set that needs them, and again when one has a new value.
	Secrets []Secret `codec:"secrets,omitempty"`

	Service    *ServiceNews `codec:"service,omitempty"`
	Power      *PowerOrder  `codec:"power,omitempty"`
	Scrapes    *Scrapes     `codec:"scrapes,omitempty"`
	Simulating *Simulating  `codec:"simulating,omitempty"`
	Hold       *Hold        `codec:"hold,omitempty"`

	// Renewal answers a heartbeat when the certificate is due, or the cluster's keys have changed.
	Renewal *JoinResponse `codec:"renewal,omitempty"`
}

// Hello opens a stream. Heartbeats follow it at once, without waiting for the Welcome.
type Hello struct {
	Machine string        `codec:"machine"`
	Name    string        `codec:"name"`
	Address string        `codec:"address"`
	Facts   structs.Facts `codec:"facts"`
	// SimulatedFleet says that the caller is no machine itself, and will add simulated ones.
	SimulatedFleet bool `codec:"simulated_fleet,omitempty"`
}

// Welcome accepts a Hello. It is sent again when the servers change.
type Welcome struct {
	// Server is the name of the server that holds the stream.
	Server string `codec:"server"`
	// Servers are the hosts of all servers. ServersRevision rises when they change.
	Servers         []string `codec:"servers"`
	ServersRevision uint64   `codec:"servers_revision"`

	// Pool names the machine's gossip pool, and Seeds are the hosts of some of its members.
	Pool  string   `codec:"pool"`
	Seeds []string `codec:"seeds"`
}

// Heartbeat says that every machine of the stream is alive.
type Heartbeat struct {
	// Vouches are machines of the pool that have no stream but answer a probe.
	Vouches []string `codec:"vouches,omitempty"`
	// Suspects are machines that gossip has given up on since the last beat.
	Suspects []string `codec:"suspects,omitempty"`
	// Health is nil while the agent has yet to check its machine.
	Health *Health `codec:"health,omitempty"`
	// Host is in every beat once the agent has had a ProfileTarget. A change is sent at once.
	Host *structs.HostStatus `codec:"host,omitempty"`
	// KeysVersion is the Version of the agent's Keyset.
	KeysVersion uint64 `codec:"keys_version,omitempty"`
}

// Health has all of an agent's checks of its machine that fail.
type Health struct {
	Faults []structs.Fault `codec:"faults,omitempty"`
}

// MaxGossipNames bounds each list of a Heartbeat.
const MaxGossipNames = 64

// Goodbye announces that the agent is stopping and expects to be back. The
// server closes the stream once the leader knows.
type Goodbye struct {
	Machine string `codec:"machine"`
}

// Summons asks the agent to open a second connection, to the server at Host,
// and to send a Callback with the ticket on it.
type Summons struct {
	Machine string `codec:"machine"`
	Host    string `codec:"host"`
	Ticket  string `codec:"ticket"`
}
