package frontend

import (
	"context"
	"io"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/backup"
	"github.com/twine/twine/server/resume"
	"github.com/twine/twine/structs"
)

const (
	// inventoriesAtOnce bounds the agents that are asked together, and inventoryTimeout the wait for each.
	inventoriesAtOnce = 256
	inventoryTimeout  = 4 * time.Second
)

var errHeld = structs.Errorf(structs.CodeConflict,
	"the cluster has been restored from a snapshot, and is resumed through /v1/operator/recovery/finish: run `twine operator resume`")

// TakeSnapshot captures the whole cluster, and returns the function that writes it out.
func (f *Frontend) TakeSnapshot(ctx context.Context) (func(io.Writer) error, error) {
	snapshot, err := backup.Source{Self: f.Self, Replicas: f.Replicas, Keys: f.Keys}.Take(ctx)
	return snapshot.Write, err
}

// Held reports whether the cluster has been restored, and waits to be resumed.
func (f *Frontend) Held() bool { return f.Replicas.Root.Store.State().Held() }

// Recovery asks the agents of a restored cluster what they have, and says what resuming would do.
func (f *Frontend) Recovery(ctx context.Context) (structs.Recovery, error) {
	plan, _, err := f.planRecovery(ctx)
	return plan, err
}

// FinishRecovery resumes a restored cluster, unless it would stop other tasks than the plan says.
func (f *Frontend) FinishRecovery(ctx context.Context, seen string) error {
	plan, found, err := f.planRecovery(ctx)
	if err != nil || !plan.Held {
		return err
	}
	if plan.Plan != seen {
		return structs.Errorf(structs.CodeConflict, "the tasks that would be stopped are not those of the plan, so nothing was resumed")
	}
	return resume.Run(f.groups(ctx), found, time.Now())
}

func (f *Frontend) planRecovery(ctx context.Context) (structs.Recovery, resume.Inventories, error) {
	// No restore begins under a running server, so a copy of root that is not held is right however far it lags.
	if !f.Held() {
		return structs.Recovery{}, nil, nil
	}

	found := f.takeInventories(ctx)
	if behind := f.Replicas.SyncAll(ctx); len(behind) > 0 {
		return structs.Recovery{}, nil, structs.Errorf(structs.CodeUnavailable, "there is no leader of %s", strings.Join(behind, ", "))
	}
	if !f.Held() {
		return structs.Recovery{}, nil, nil
	}

	groups := f.groups(ctx)
	for record := range groups.Root.State().Shards() {
		if groups.Shards[record.Name] == nil {
			return structs.Recovery{}, nil, structs.Errorf(structs.CodeUnavailable, "shard %s is not open yet", record.Name)
		}
	}
	plan, err := resume.Plan(groups, found, time.Now())
	return plan, found, err
}

// takeInventories does not wait for machines that are down.
func (f *Frontend) takeInventories(ctx context.Context) resume.Inventories {
	var asking errgroup.Group
	var mutex sync.Mutex
	asking.SetLimit(inventoriesAtOnce)

	found := resume.Inventories{}
	for record := range f.Replicas.Root.Store.State().Machines.All() {
		if record.Simulated() || f.Replicas.Standing(record).Down() {
			continue
		}
		asking.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, inventoryTimeout)
			defer cancel()

			inventory := new(peer.Inventory)
			conn, err := f.Agents.Call(ctx, record.ID, peer.Call{Inventory: &peer.InventoryCall{}})
			if err == nil && conn.Receive(inventory, inventoryTimeout) == nil {
				mutex.Lock()
				defer mutex.Unlock()
				found[record.ID] = inventory
			}
			return nil
		})
	}
	_ = asking.Wait() // An agent that does not answer is left out.
	return found
}

// groups returns the replicas, each of whose commits waits until this server has applied it.
func (f *Frontend) groups(ctx context.Context) resume.Groups {
	rootGroup := f.Replicas.Root
	groups := resume.Groups{Root: rootGroup.Store, Shards: map[string]*shard.Store{resume.Fleet: f.Replicas.Fleet.Store}}
	for _, held := range f.Replicas.Shards() {
		groups.Shards[held.Name] = held.Store
	}

	groups.CommitRoot = func(command root.Command) error {
		if err := fsm.Commit(ctx, rootGroup, fsm.Origin{}, command, nil); err != nil {
			return err
		}
		return rootGroup.Sync(ctx)
	}
	groups.CommitShard = func(name string, command shard.Command) error {
		log := fsm.Log(f.Replicas.Fleet)
		if name != resume.Fleet {
			log = f.Replicas.Group(name)
		}
		if err := fsm.Commit(ctx, log, fsm.Origin{}, command, nil); err != nil {
			return err
		}
		return f.Replicas.Group(name).Sync(ctx)
	}
	return groups
}
