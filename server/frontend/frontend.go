// Package frontend answers the API's requests on any server. It turns stored records
// into the public nouns, routes writes by entitlement, and reaches tasks through their agents.
// It knows nothing of HTTP, and decides nothing about tasks.
package frontend

import (
	"context"
	"time"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/autoscale"
	"github.com/twine/twine/server/keyring"
	"github.com/twine/twine/server/power"
	"github.com/twine/twine/server/queuecall"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/server/usage"
	"github.com/twine/twine/structs"
)

// syncTimeout bounds the wait for a leader, after which a read is answered from the local copy.
const syncTimeout = 4 * time.Second

// Agents reaches machines' agents.
type Agents interface {
	// Call returns a connection to the machine on which the call has been sent. It closes when ctx ends.
	Call(ctx context.Context, machine string, call peer.Call) (*peer.Conn, error)
}

// Frontend implements the interfaces that the HTTP API is served from.
type Frontend struct {
	Self     root.Server
	Replicas *replica.Set
	Keys     *keyring.Ring
	// Alive says whether the server with the id has been running lately, and Answers asks it.
	Answers func(ctx context.Context, id string) bool
	Alive   func(id string) bool
	Agents  Agents
	Relay   *queuecall.Relay
	Power   *power.Service
	Usage   *usage.Service
	// Autoscale says what the load of a job is.
	Autoscale *autoscale.Service
	// CheckWrite may refuse all writes to jobs.
	CheckWrite func() error

	noted notedSessions
}

// Sync makes the local state include every acknowledged write to an entitlement, or with none to any.
// With a job, only those to that job need be. It returns the groups for which it could not.
func (f *Frontend) Sync(ctx context.Context, entitlement, job string) (behind []string) {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	if entitlement == "" {
		return f.Replicas.SyncAll(ctx)
	}
	if f.Replicas.SyncJob(ctx, structs.JobID{Entitlement: entitlement, Name: job}) == nil {
		return nil
	}

	if held, err := f.Replicas.ShardOf(entitlement); err == nil && f.Replicas.Root.Leader() != "" {
		return []string{held.Name}
	}
	return []string{root.Group}
}

// Gaps counts the times that a read may have missed an entitlement, or with none any, between two shards.
func (f *Frontend) Gaps(entitlement string) (found, proven uint64) {
	return f.Replicas.Gaps(entitlement)
}

// watch returns a channel that signals the changes, from root, every shard and the fleet jobs, until ctx ends.
func (f *Frontend) watch(ctx context.Context, ofRoot []fsm.Change, ofShards ...fsm.Change) chan struct{} {
	changed := make(chan struct{}, 1)
	f.Replicas.Root.Store.Watch(ctx, changed, ofRoot...)
	f.Replicas.Fleet.Store.Watch(ctx, changed, ofShards...)
	f.Replicas.WatchShards(ctx, changed, ofShards...)
	return changed
}

// poll stands in for watch where changes are not logged.
func poll(ctx context.Context, interval time.Duration) <-chan struct{} {
	changed := make(chan struct{}, 1)
	go func() {
		for sleep(ctx, interval) {
			fsm.Signal(changed)
		}
	}()
	return changed
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
