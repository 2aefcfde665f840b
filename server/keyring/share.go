package keyring

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/time/rate"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/pace"
)

const keyMethod = peer.Method[string, []byte]("keyring.key")

const (
	askTimeout = 2 * time.Second
	askAgain   = 250 * time.Millisecond
	// patience is how long a key may be lacking before that is worth a warning.
	patience = 10 * time.Second
)

// Serve gives the keys to the other servers, which alone can call.
func (r *Ring) Serve(rpc *peer.RPC) {
	keyMethod.Handle(rpc, func(_ context.Context, id string) ([]byte, error) { return r.key(id) })
}

// Has reports whether the ring has every key of a cluster, which may be nil.
func (r *Ring) Has(cluster *root.Cluster) bool {
	return cluster != nil && !slices.ContainsFunc(cluster.SecretKeys, r.lacks)
}

func (r *Ring) lacks(id string) bool {
	_, err := r.key(id)
	return err != nil
}

// Fetch asks the other servers for the keys that root names, whenever the ring lacks one, until ctx ends.
func (r *Ring) Fetch(ctx context.Context, store *root.Store, rpc *peer.RPC, logger hclog.Logger) {
	changed, began, warning := make(chan struct{}, 1), time.Now(), rate.Sometimes{Interval: time.Minute}
	store.Watch(ctx, changed, fsm.Change{Topic: root.TopicServers}, fsm.Change{Topic: root.TopicKeys})

	for ctx.Err() == nil {
		state := store.State()
		for _, server := range state.Servers() {
			r.ask(ctx, rpc, server.ID, state.Cluster.SecretKeys, logger)
		}
		if r.Has(state.Cluster) {
			pace.Await(ctx, changed)
			began = time.Now()
			continue
		}

		if state.Cluster != nil && time.Since(began) > patience {
			warning.Do(func() {
				logger.Warn("no server has given this one the key of the secrets, so it can serve none under it", "file", r.path)
			})
		}
		pace.Wait(ctx, changed, time.Now().Add(askAgain))
	}
}

func (r *Ring) ask(ctx context.Context, rpc *peer.RPC, server string, ids []string, logger hclog.Logger) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()

	for _, id := range ids {
		if !r.lacks(id) {
			continue
		}
		if key, err := keyMethod.Call(ctx, rpc, server, id); err == nil && idOf(key) == id {
			if err := r.add(key); err != nil {
				logger.Error(err.Error())
			}
		}
	}
}
