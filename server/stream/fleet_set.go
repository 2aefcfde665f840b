package stream

import (
	"context"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
)

// fleetSyncTimeout keeps a root that is in trouble from holding up the sets of a shard that is well.
const fleetSyncTimeout = time.Second

// FleetSet returns all that a machine is to run for the fleet jobs, by one replica of their store. It
// returns nil if the replica does not know the machine, as in a cluster that has never had such a job.
func FleetSet(generation uint64, store *shard.Store, id string) *peer.Desired {
	desired := DesiredSet(generation, store, shard.Everyone, id)
	if desired != nil {
		desired.Fleet = true
	}
	return desired
}

func (s *Service) fleetSet(id string) *peer.Desired {
	return FleetSet(s.Replicas.Root.Store.State().Cluster.Generation, s.Replicas.Fleet.Store, id)
}

// catchUpWithFleet is catchUp for the fleet jobs' set. With no set to send there is nothing to wait for.
func (p *pusher) catchUpWithFleet(ctx context.Context, id string, failed map[string]bool) bool {
	if p.synced[root.Group] || p.fleetSet(id) == nil {
		return true
	}
	if failed[root.Group] || p.Replicas.Root.Leader() == "" {
		return false
	}

	_ = p.batch.Flush() // As in catchUp.
	ctx, cancel := context.WithTimeout(ctx, fleetSyncTimeout)
	defer cancel()
	p.synced[root.Group] = p.Replicas.Root.Sync(ctx) == nil
	failed[root.Group] = !p.synced[root.Group]
	return p.synced[root.Group]
}

func (p *pusher) sendFleetSet(id string) error {
	if _, err := p.record(p.Replicas.Root.Store.State(), id); err != nil {
		return err
	}

	desired := p.fleetSet(id)
	if desired == nil || !p.synced[root.Group] {
		return nil // The machine's arrival in the store wakes the stream again.
	}
	return p.sendSet(desired)
}

func messageOf(desired *peer.Desired) peer.ServerMessage {
	if desired.Fleet {
		return peer.ServerMessage{FleetDesired: desired}
	}
	return peer.ServerMessage{Desired: desired}
}
