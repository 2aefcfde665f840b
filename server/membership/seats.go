package membership

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/consensus"
	"github.com/twine/twine/server/replica"
)

const (
	reconcileRetry = 250 * time.Millisecond
	// settleTime is how long a shard's leader keeps the lead before it gives it to the server that should have it.
	// So a server that keeps failing costs the shard an election no more often than that.
	settleTime = 20 * time.Second
	// lostAfter is how long gossip must have missed a server before its votes go to others.
	lostAfter = 30 * time.Second
)

// Reconcile keeps a group's members in line with root, for one term of its leadership.
func (k *Keeper) Reconcile(ctx context.Context, group replica.Group) {
	changed, began := make(chan struct{}, 1), time.Now()
	k.Replicas.Root.Store.Watch(ctx, changed, fsm.Change{Topic: root.TopicServers}, fsm.Change{Topic: root.TopicShards})

	for {
		var retry <-chan time.Time
		if done, err := k.reconcile(ctx, group, time.Since(began) >= settleTime); !done {
			k.Logger.Trace("a group's members are not in line yet", "group", group.Name, "error", err)
			retry = time.After(reconcileRetry)
		} else if leader := seatsOf(k.Replicas.Root.Store.State(), group, true).Leader; leader != "" && leader != k.Self.ID {
			retry = time.After(settleTime)
		}

		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-retry:
		}
	}
}

// recordOf returns nil for root, and for a shard that has been removed. That may run for a moment
// beside its namesake's record, and must not open the namesake before its founder has begun it.
func recordOf(state *root.State, group replica.Group) *root.Shard {
	if record := state.Shard(group.Name); record != nil && record.ID == group.ID {
		return record
	}
	return nil
}

func seatsOf(state *root.State, group replica.Group, settled bool) consensus.Seats {
	seats := consensus.Seats{Servers: state.ServerIDs()}
	if record := recordOf(state, group); record != nil {
		if seats.Voters = record.Servers; settled && state.ShardCount() > 1 {
			seats.Leader = record.Leader
		}
	}
	return seats
}

func (k *Keeper) reconcile(ctx context.Context, group replica.Group, settled bool) (done bool, err error) {
	// A copy of root that lags would remove a server that has just joined.
	if err := k.Replicas.Root.Sync(ctx); err != nil {
		return false, err
	}

	state := k.Replicas.Root.Store.State()
	seats, record := seatsOf(state, group, settled), recordOf(state, group)
	if len(seats.Servers) == 0 || (record == nil && group.Name != root.Group) {
		return true, nil
	}
	done, err = group.Reconcile(ctx, seats)

	// A shard must not get work that the loss of its founder would take with it.
	if record != nil && record.Founder != "" && 2*votersOf(group) > len(record.Servers) && (done || err == nil) {
		opening := fsm.Commit(ctx, k.Replicas.Root, fsm.Origin{}, &root.OpenShard{Name: record.Name, ID: record.ID}, nil)
		return done && opening == nil, opening
	}
	return done, err
}

func votersOf(group replica.Group) int {
	return len(slices.DeleteFunc(group.Members(), func(member consensus.Member) bool { return !member.Voter }))
}

// Reseat gives the votes and the leads of servers that are lost to others, for one term of root's leadership.
func (k *Keeper) Reseat(ctx context.Context, alive func(id string) bool) {
	missed := absences{}

	for tick := time.Tick(upkeepInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}

		if command := missed.reseat(k.Replicas.Root.Store.State(), alive, time.Now()); command != nil {
			_ = fsm.Commit(ctx, k.Replicas.Root, fsm.Origin{}, command, nil) // The next tick tries again.
		}
	}
}

// absences has, for each server that gossip misses, since when.
type absences map[string]time.Time

// reseat takes in what gossip says now, and returns the command that is then needed, or nil.
func (missed absences) reseat(state *root.State, alive func(id string) bool, now time.Time) *root.ReseatShards {
	maps.DeleteFunc(missed, func(id string, _ time.Time) bool { return alive(id) || state.Server(id) == nil })

	command := &root.ReseatShards{}
	for _, id := range state.ServerIDs() {
		if missed[id].IsZero() && !alive(id) {
			missed[id] = now
		}
		if !missed[id].IsZero() && now.Sub(missed[id]) >= lostAfter {
			command.Lost = append(command.Lost, id)
		}
	}

	// A shard that is not ready has nothing to lose, so it does not wait for its founder.
	for shard := range state.Shards() {
		again := &root.ReseatShards{Lost: slices.Sorted(maps.Keys(missed)), Only: shard.Name}
		if !missed[shard.Founder].IsZero() && again.News(state) {
			return again
		}
	}

	// While a server is missed but not lost, it must neither lose a seat nor be given one.
	if len(command.Lost) < len(missed) || !command.News(state) {
		return nil
	}
	return command
}
