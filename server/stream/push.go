package stream

import (
	"context"
	"maps"
	"strconv"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/structs"
)

const (
	gossipSeeds = 5
	syncRetry   = 250 * time.Millisecond
)

// pusher remembers what a stream has been sent.
type pusher struct {
	*session

	serversRevision uint64
	// synced is the group that this server has caught up with since the stream opened.
	synced string
	specs  map[structs.SpecHash]*structs.TaskSpec
}

// push sends the agent all that changes for it, until the stream ends.
func (s *session) push(ctx context.Context) error {
	changed := make(chan struct{}, 1)
	s.Replicas.Root.Store.Watch(ctx, changed,
		fsm.Change{Topic: root.TopicServers}, fsm.Change{Topic: broker.TopicMachine, Name: s.machine})
	fsm.Signal(changed)

	p := &pusher{session: s}
	owner, unwatch := "", context.CancelFunc(func() {})
	defer func() { unwatch() }()

	for {
		select {
		case <-ctx.Done():
			return nil
		case acks := <-s.acks:
			if err := s.send(peer.ServerMessage{Acks: acks}); err != nil {
				return err
			}
			continue
		case <-changed:
		}

		state := s.Replicas.Root.Store.State()
		record, err := s.record(state)
		if err != nil {
			return err
		}
		if record.Owner != owner {
			unwatch()
			owner, unwatch = record.Owner, s.watchAssignments(ctx, changed, state, record)
		}

		if err := p.update(ctx, changed, state, record); err != nil {
			return err
		}
	}
}

func (s *session) watchAssignments(
	ctx context.Context, changed chan struct{}, state *root.State, record *broker.Machine,
) context.CancelFunc {
	ctx, cancel := context.WithCancel(ctx)
	if held := s.Replicas.Shard(state.GroupOf(record)); held != nil {
		held.Store.Watch(ctx, changed, fsm.Change{Topic: shard.TopicAssignments, Entitlement: record.Owner, Name: record.ID})
	}
	return cancel
}

func (p *pusher) update(ctx context.Context, changed chan struct{}, state *root.State, record *broker.Machine) error {
	if err := p.welcome(state, record); err != nil {
		return err
	}

	// A rebooted machine takes the first set as leave to start its tasks, so that
	// one must not come from a replica that lags. With no leader, none is sent.
	if group := state.GroupOf(record); p.synced != group {
		wait := syncRetry
		if p.Replicas.Group(group).Sync(ctx) == nil {
			p.synced, wait = group, 0
		}
		time.AfterFunc(wait, func() { fsm.Signal(changed) })
		return nil
	}

	desired := FreeSet(state, record)
	if held := p.Replicas.Shard(p.synced); held != nil {
		desired = DesiredSet(state.Cluster.Generation, held.Store, record.Owner, record.ID)
	}
	if desired == nil {
		return nil
	}

	all := maps.Clone(desired.Specs)
	maps.DeleteFunc(desired.Specs, func(hash structs.SpecHash, _ *structs.TaskSpec) bool { return p.specs[hash] != nil })
	p.specs = all
	return p.send(peer.ServerMessage{Desired: desired})
}

func (p *pusher) welcome(state *root.State, record *broker.Machine) error {
	if p.serversRevision == state.Cluster.ServersRevision {
		return nil
	}
	p.serversRevision = state.Cluster.ServersRevision

	return p.send(peer.ServerMessage{Welcome: &peer.Welcome{
		Server:          p.Name,
		Servers:         state.ServerHosts(),
		ServersRevision: p.serversRevision,
		Pool:            "machines-" + strconv.Itoa(record.Pool),
		Seeds:           state.Machines.Seeds(record, gossipSeeds),
		GossipKeys:      state.Cluster.MachineGossipKeys,
	}})
}
