// Package rotation keeps a server's own certificate and keys current, and takes the cluster's keys through their
// lives: staged, active, old, retired. Each step is in root's log, so a new leader goes on from there. Who holds
// which keys is not logged, but asked when it matters. It knows nothing of jobs, or of how an agent is renewed.
package rotation

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/time/rate"

	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/api/peer/gossip"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/server/auth"
	"github.com/twine/twine/server/ca"
	"github.com/twine/twine/server/consensus"
	"github.com/twine/twine/server/keyring"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

const (
	upkeepInterval = time.Second
	// askInterval is how often a server that knows no leader asks the others whether it has missed a rotation.
	askInterval = 2 * time.Second
	// eraseAfter leaves a retired key of the secrets for writes that were under way. What they sealed is sealed again meanwhile.
	eraseAfter = time.Minute
)

// Keeper keeps one server's certificate and keys current.
type Keeper struct {
	// Hosts are the names and addresses that the server's certificate must have.
	Hosts []string
	// Join are hosts to ask beside the servers that it remembers, and Source is the address to ask from.
	Join   []string
	Source netip.Addr

	Replicas    *replica.Set
	Credentials *peer.Credentials
	Ring        *keyring.Ring
	Listener    *peer.Listener
	Pool        *gossip.Pool
	// KeysChanged is called after each new version of the keys.
	KeysChanged func() error
	Logger      hclog.Logger

	// applied is the version of the credentials that the pool and the listener have, and told that which KeysChanged has had.
	applied, told uint64
}

// Run does the upkeep until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	changed, warning := make(chan struct{}, 1), rate.Sometimes{Interval: time.Minute}
	k.Replicas.Root.Store.Watch(ctx, changed, fsm.Change{Topic: root.TopicKeys})

	for tick := time.Tick(upkeepInterval); ctx.Err() == nil; {
		if err := k.Upkeep(time.Now()); err != nil {
			warning.Do(func() { k.Logger.Warn("cannot keep this server's keys current", "error", err) })
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-tick:
		}
	}
}

// Upkeep brings the server's keys in line with root, and renews its certificate if that is due. It needs no leader.
func (k *Keeper) Upkeep(now time.Time) error {
	state := k.Replicas.Root.Store.State()
	failures := []error{k.renew(state.Cluster, now)}

	version := k.Credentials.KeysVersion()
	if version != k.applied {
		k.applied = version
		k.Listener.Distrust(k.Credentials)
		failures = append(failures, k.Pool.SetKeys(k.Credentials.GossipKeys()))
	}

	// A log that is being read again passes through keys that are long gone.
	if state.Cluster == nil || state.Cluster.KeysVersion() != version {
		return errors.Join(failures...)
	}

	for _, retired := range state.Cluster.RetiredSecretKeys {
		if now.Sub(retired.At) > eraseAfter {
			failures = append(failures, k.Ring.Erase(retired.ID))
		}
	}
	if version != k.told {
		k.told = version
		failures = append(failures, k.KeysChanged())
	}
	return errors.Join(failures...)
}

func (k *Keeper) renew(cluster *root.Cluster, now time.Time) (err error) {
	var granted peer.JoinResponse
	switch own := k.Credentials; {
	case cluster != nil && cluster.KeysVersion() > own.KeysVersion():
		granted, err = auth.Grant(cluster, own.Identity(), own.PublicKey(), k.Hosts, now)
	case ca.Due(own.Leaf(), now) || !ca.Covers(own.Leaf(), k.Hosts):
		granted, err = auth.GrantServer(own, own.Identity(), own.PublicKey(), k.Hosts, now)
	default:
		return nil
	}

	if err != nil {
		return fmt.Errorf("renewing the server's certificate: %w", err)
	}
	return k.Credentials.Renew(granted)
}

// Ask fetches the newest keys from the other servers while this one knows no leader, until ctx ends. One that
// was away while keys were retired may be unable to gossip, and no leader would take its certificate.
func (k *Keeper) Ask(ctx context.Context) {
	dialer := &peer.Dialer{Credentials: k.Credentials, Source: k.Source}

	for pace.Sleep(ctx, askInterval) {
		if k.Replicas.Root.Leader() != "" {
			continue
		}

		var asking sync.WaitGroup
		for _, host := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(k.Credentials.Servers(), k.Join)))) {
			if !slices.Contains(k.Hosts, host) {
				asking.Go(func() { k.ask(ctx, dialer, host) })
			}
		}
		asking.Wait()
	}
}

func (k *Keeper) ask(ctx context.Context, dialer *peer.Dialer, host string) {
	if err := dialer.Renew(ctx, host); err != nil {
		k.Logger.Debug("got no keys from a server", "error", err)
	}
}

// RenewServer answers another server. Its id derives from its key, so no certificate is needed to know it. Root's
// members are asked rather than its state, which after a restart is empty until these two have elected a leader.
func (k *Keeper) RenewServer(_ context.Context, applicant peer.Applicant) (peer.JoinResponse, error) {
	id := applicant.Identity.ID
	if err := k.Replicas.Root.Store.State().CheckNotRemoved(id); err != nil {
		return peer.JoinResponse{}, err
	}
	if slices.Contains(k.Credentials.Held().Keyset.Removed, id) {
		return peer.JoinResponse{}, root.ErrRemoved
	}

	member := slices.ContainsFunc(k.Replicas.Root.Members(), func(member consensus.Member) bool { return member.ID == id })
	if !member || id != peer.MemberID(applicant.Key) {
		return peer.JoinResponse{}, structs.Errorf(structs.CodeUnavailable, "it knows of no server with this one's key")
	}
	return auth.GrantServer(k.Credentials, applicant.Identity, applicant.Key, nil, time.Now())
}
