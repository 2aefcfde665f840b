package consensus

import (
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/twine/twine/structs"
)

// pooledConnections is one each for entries, heartbeats and commit notices.
const pooledConnections = 3

// transport is Raft's network transport, with servers found by id.
type transport struct {
	*raft.NetworkTransport
	group     *Group
	streams   *streams
	followers followers
	received  chan raft.RPC

	// raft is set a moment after Raft starts to use the transport.
	raft atomic.Pointer[raft.Raft]
	// committed is an index that is known to be committed.
	committed atomic.Uint64
}

// Raft turns pre-vote off without a word if the transport does not offer it.
var _ raft.WithPreVote = (*transport)(nil)

func newTransport(g *Group) *transport {
	t := &transport{
		group:    g,
		streams:  &streams{group: g, accepted: make(chan net.Conn)},
		received: make(chan raft.RPC),
	}

	t.NetworkTransport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream:                  t.streams,
		Logger:                  newRaftLogger(g.logger),
		Timeout:                 messageTimeout,
		MaxPool:                 pooledConnections,
		MsgpackUseNewTimeFormat: true,
		// Pipelined replication can stall (hashicorp/raft#612).
		MaxRPCsInFlight: 1,
	})

	go t.receive()
	return t
}

// SetHeartbeatHandler does nothing, so that heartbeats queue with other messages.
// Handled beside them, they can make replicas diverge (hashicorp/raft#695).
func (t *transport) SetHeartbeatHandler(func(raft.RPC)) {}

func (t *transport) Consumer() <-chan raft.RPC { return t.received }

func (t *transport) receive() {
	stopped := t.group.running.Done()

	for {
		select {
		case call := <-t.NetworkTransport.Consumer():
			if request, ok := call.Command.(*raft.AppendEntriesRequest); ok {
				skipSnapshotted(request, t.group.snapshots.newest.Load().Index)
			}

			select {
			case t.received <- call:
			case <-stopped:
				return
			}
		case <-stopped:
			return
		}
	}
}

// skipSnapshotted removes from a request what this server's snapshot covers. All
// of that is committed, so it matches the log of any current leader. Raft would
// check it against entries that are gone or stale, refuse, and be sent the same
// snapshot for ever (hashicorp/raft#697).
func skipSnapshotted(request *raft.AppendEntriesRequest, snapshot uint64) {
	if request.PrevLogEntry > snapshot {
		return
	}

	covered := min(snapshot-request.PrevLogEntry, uint64(len(request.Entries)))
	request.Entries = request.Entries[covered:]
	request.PrevLogEntry, request.PrevLogTerm = 0, 0
}

// send makes one exchange. A pooled connection may have been closed while it lay
// idle, and that must not cost an election round, so a quick failure on one is tried again.
func (t *transport) send(id raft.ServerID, exchange func(raft.ServerAddress) error) error {
	route, err := t.streams.route(id)
	if err != nil {
		return err
	}

	start := time.Now()
	for range pooledConnections + 1 {
		err = exchange(route)
		if structs.CodeOf(err) != structs.CodeInternal || time.Since(start) > electionTimeout {
			break
		}
	}
	return err
}

func (t *transport) RequestVote(id raft.ServerID, _ raft.ServerAddress,
	request *raft.RequestVoteRequest, response *raft.RequestVoteResponse,
) error {
	return t.send(id, func(route raft.ServerAddress) error {
		return t.NetworkTransport.RequestVote(id, route, request, response)
	})
}

func (t *transport) RequestPreVote(id raft.ServerID, _ raft.ServerAddress,
	request *raft.RequestPreVoteRequest, response *raft.RequestPreVoteResponse,
) error {
	return t.send(id, func(route raft.ServerAddress) error {
		return t.NetworkTransport.RequestPreVote(id, route, request, response)
	})
}

func (t *transport) TimeoutNow(id raft.ServerID, _ raft.ServerAddress,
	request *raft.TimeoutNowRequest, response *raft.TimeoutNowResponse,
) error {
	return t.send(id, func(route raft.ServerAddress) error {
		return t.NetworkTransport.TimeoutNow(id, route, request, response)
	})
}

// InstallSnapshot is tried only once, since its data cannot be read again.
func (t *transport) InstallSnapshot(id raft.ServerID, _ raft.ServerAddress,
	request *raft.InstallSnapshotRequest, response *raft.InstallSnapshotResponse, data io.Reader,
) error {
	route, err := t.streams.route(id)
	if err != nil {
		return err
	}
	return t.NetworkTransport.InstallSnapshot(id, route, request, response, data)
}
