// Package consensus replicates state machines with Raft. It is the only importer
// of Raft, and the one writer of each group's membership.
//
// It must not know what the entries mean, which servers a group ought to have, or
// where a server is: Raft's addresses are server ids, and are resolved at each use.
package consensus

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/structs"
)

// NodeConfig is what a server's groups share. Logger and Registerer may be nil.
type NodeConfig struct {
	// Dir gets one directory for each group.
	Dir string

	// Dialer's credentials give this server's id.
	Dialer   *peer.Dialer
	Listener *peer.Listener
	RPC      *peer.RPC
	// Resolve returns the present host of a server. It is asked for every message,
	// so it must be quick, and it must work while there is no leader.
	Resolve func(id string) (host string, ok bool)

	// Fatal is called, once, when a group cannot safely go on. That group has
	// already fallen silent, and the process must exit with the error.
	Fatal func(error)

	Logger     hclog.Logger
	Registerer prometheus.Registerer
}

// Node is one server's part in its groups.
type Node struct {
	config NodeConfig
	id     string
	failed sync.Once

	limits   limits
	openDisk func(dir string) (disk, error)

	mu     sync.Mutex
	groups map[string]*Group
}

// limits are the bounds that tests lower.
type limits struct {
	// snapshotWeight is how much may be logged before a snapshot, and tailWeight
	// how much of the newest log is cached and outlives a snapshot.
	snapshotWeight int64
	tailWeight     int64
	// stall is how long a log write may hang, or a leader refuse every write.
	stall time.Duration
	// leaderless is how long reads wait for an election.
	leaderless time.Duration
}

// NewNode returns a node with no groups, which serves ProtocolRaft on the listener.
func NewNode(config NodeConfig) *Node {
	if config.Logger == nil {
		config.Logger = hclog.NewNullLogger()
	}
	if config.Registerer == nil {
		config.Registerer = prometheus.NewRegistry()
	}

	n := &Node{
		config:   config,
		id:       config.Dialer.Credentials.Identity().ID,
		groups:   map[string]*Group{},
		openDisk: openDisk,
		limits: limits{
			snapshotWeight: 16 << 20,
			tailWeight:     8 << 20,
			stall:          10 * time.Second,
			leaderless:     3 * time.Second,
		},
	}

	config.Listener.Handle(peer.ProtocolRaft, n.serveRaft)
	proposeMethod.Handle(config.RPC, n.servePropose)
	readIndexMethod.Handle(config.RPC, n.serveReadIndex)
	return n
}

// ID returns the server's id.
func (n *Node) ID() string { return n.id }

// Dir returns the directory that has one for each group, by its name.
func (n *Node) Dir() string { return n.config.Dir }

func (n *Node) group(name string) (*Group, error) {
	n.mu.Lock()
	defer n.mu.Unlock()

	group := n.groups[name]
	if group == nil {
		return nil, structs.Errorf(structs.CodeUnavailable, "server %s is not running the group %q", n.id, name)
	}
	return group, nil
}

func (n *Node) setGroup(name string, group *Group) {
	n.mu.Lock()
	defer n.mu.Unlock()

	if group == nil {
		delete(n.groups, name)
	} else {
		n.groups[name] = group
	}
}

// A Raft connection begins with a groupRequest and a groupResponse. The rest is Raft's own.
type groupRequest struct {
	Group string `codec:"group"`
}

type groupResponse struct {
	Error *structs.Error `codec:"error,omitempty"`
}

func (n *Node) serveRaft(ctx context.Context, conn *peer.Conn) {
	var request groupRequest
	if conn.Receive(&request, messageTimeout) != nil {
		return
	}

	group, refusal := n.group(request.Group)
	if conn.Send(groupResponse{Error: structs.AsError(refusal)}, messageTimeout) != nil || refusal != nil {
		return
	}
	group.transport.streams.serve(ctx, conn.Raw())
}
