package stream

import (
	"cmp"
	"context"
	"maps"
	"strconv"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/broker"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/auth"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/structs"
)

const (
	gossipSeeds = 5
	// maxSpecsInFrame keeps a frame within its limit even if each spec is as large as a job may be.
	maxSpecsInFrame = 32
	syncRetry       = 250 * time.Millisecond

	// A stream that has been sent many sets at once rests for a multiple of the time that this took.
	// A set is always sent whole, so one that changes several times meanwhile costs only once.
	manySets    = 16
	restFactor  = 3
	longestRest = 200 * time.Millisecond
)

// pusher remembers what a stream has been sent.
type pusher struct {
	*session

	batch           peer.Batch
	serversRevision uint64
	// synced has the groups that this server has caught up with since the stream opened.
	synced map[string]bool
	// heldAt tells whether the last Hold is still good.
	heldAt uint64
	// specs has those of the last set of each kind, by its Fleet.
	specs map[bool]map[structs.SpecHash]*structs.TaskSpec
	// secrets has the same for the fingerprints of its secrets, and secretsOwed says that one could not be unsealed.
	secrets          map[bool]map[peer.SecretID][]byte
	secretsOwed      bool
	secretsRetriedAt time.Time
}

// push sends the agent all that changes for it, until the stream ends.
func (s *session) push(ctx context.Context) error {
	p := &pusher{session: s, synced: map[string]bool{}, specs: map[bool]map[structs.SpecHash]*structs.TaskSpec{}}
	p.batch, p.secrets = peer.Batch{Conn: s.conn, Timeout: sendTimeout}, map[bool]map[peer.SecretID][]byte{}

	for {
		changed, acks := p.outbox.take()
		began := time.Now()
		if err := cmp.Or(p.flush(ctx, changed, acks), p.sendServices(p.outbox.takeServices()), p.batch.Flush()); err != nil {
			return err
		}
		p.retrySecrets()
		if len(changed) > manySets {
			pace.Await(ctx, time.After(min(longestRest, restFactor*time.Since(began))))
		}

		select {
		case <-ctx.Done():
			return nil
		case <-s.outbox.ready:
		}
	}
}

func (p *pusher) send(message peer.ServerMessage) error { return p.batch.Send(message) }

func (p *pusher) flush(ctx context.Context, changed map[setID]struct{}, acks []*peer.Acks) error {
	if err := p.welcome(p.Replicas.Root.Store.State()); err != nil {
		return err
	}

	for _, ack := range acks {
		if err := p.send(peer.ServerMessage{Acks: ack}); err != nil {
			return err
		}
	}

	// No group counts as synced until the hold is seen to have ended, so the first sets have all that the resume adopted.
	if p.Replicas.Root.Store.State().Held() {
		return p.postponeForHold(changed)
	}

	var postponed []setID
	failed := map[string]bool{}
	for set := range changed {
		catchUp, send := p.catchUp, p.sendDesired
		if set.fleet {
			catchUp, send = p.catchUpWithFleet, p.sendFleetSet
		}

		if !catchUp(ctx, set.machine, failed) {
			postponed = append(postponed, set)
		} else if err := send(set.machine); err != nil && !p.simulatesRemoved(set.machine) {
			return err
		}
	}

	if len(postponed) > 0 {
		time.AfterFunc(syncRetry, func() { p.outbox.touch(postponed...) })
	}
	return nil
}

// catchUp reports whether this server has caught up with the machine's group. A rebooted
// machine takes its first set as leave to start its tasks, so that one must not come from
// a replica that lags. With no leader, none is sent.
func (p *pusher) catchUp(ctx context.Context, id string, failed map[string]bool) bool {
	for {
		state := p.Replicas.Root.Store.State()
		group := state.GroupOf(state.Machines.Get(id))
		if p.synced[group] || failed[group] {
			return p.synced[group]
		}

		_ = p.batch.Flush() // Nothing is to wait with it. If that fails, so does the next write.

		// Catching up with root may show that the machine has a shard by now, so look again.
		p.synced[group] = p.Replicas.Group(group).Sync(ctx) == nil
		failed[group] = !p.synced[group]
	}
}

func (p *pusher) sendDesired(id string) error {
	state := p.Replicas.Root.Store.State()
	record, err := p.record(state, id)
	if err != nil {
		return err
	}

	desired := p.desiredSet(state, record)
	if desired == nil || !p.synced[state.GroupOf(record)] {
		return nil // Its grant is on its way, and the arrival wakes the stream again.
	}
	return p.sendSet(desired)
}

// sendSet leaves out the specs that the agent has.
func (p *pusher) sendSet(desired *peer.Desired) error {
	auth.AddKeys(p.Replicas.Root.Store.State().Cluster, desired)
	if err := p.sendSecrets(desired); err != nil {
		return err
	}

	sent := p.specs[desired.Fleet]
	p.specs[desired.Fleet] = maps.Clone(desired.Specs)
	maps.DeleteFunc(desired.Specs, func(hash structs.SpecHash, _ *structs.TaskSpec) bool { return sent[hash] != nil })

	for len(desired.Specs) > maxSpecsInFrame {
		if err := p.send(peer.ServerMessage{Specs: takeSpecs(desired)}); err != nil {
			return err
		}
	}
	return p.send(messageOf(desired))
}

// takeSpecs removes one frame's worth of specs from a set.
func takeSpecs(desired *peer.Desired) map[structs.SpecHash]*structs.TaskSpec {
	taken := map[structs.SpecHash]*structs.TaskSpec{}
	for hash, spec := range desired.Specs {
		if len(taken) < maxSpecsInFrame {
			taken[hash] = spec
			delete(desired.Specs, hash)
		}
	}
	return taken
}

func (s *Service) desiredSet(state *root.State, record *broker.Machine) *peer.Desired {
	if held := s.Replicas.Shard(state.GroupOf(record)); held != nil {
		return DesiredSet(state.Cluster.Generation, held.Store, record.Owner, record.ID)
	}
	return FreeSet(state, record)
}

func (p *pusher) welcome(state *root.State) error {
	if p.serversRevision == state.Cluster.ServersRevision {
		return nil
	}
	p.serversRevision = state.Cluster.ServersRevision

	welcome := &peer.Welcome{Server: p.Name, Servers: state.ServerHosts(), ServersRevision: p.serversRevision}
	if !p.fleet {
		record, err := p.record(state, p.conn.Identity().ID)
		if record == nil {
			return err
		}
		welcome.Pool = "machines-" + strconv.Itoa(record.GossipPool)
		welcome.Seeds = state.Machines.Seeds(record, gossipSeeds)
	}
	return p.send(peer.ServerMessage{Welcome: welcome})
}
