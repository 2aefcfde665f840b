package rotation

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/pace"
	"github.com/twine/twine/server/replica"
	"github.com/twine/twine/structs"
)

const (
	stepInterval = 500 * time.Millisecond
	stepTimeout  = 5 * time.Second

	// A new leader gives members settleTime to show up before it takes them to be away.
	settleTime = 5 * time.Second
	// gossipPatience keeps one stuck agent from holding a gossip key back. All that it loses is its pool.
	gossipPatience = time.Minute

	// maxResealBytes keeps a log entry small.
	maxResealBytes = 128 << 10
)

// Lead activates staged keys and seals values again under the active one, for one term of root's leader.
func (s *Service) Lead(ctx context.Context, _ uint64) {
	began, warning := time.Now(), rate.Sometimes{Interval: time.Minute}

	for pace.Sleep(ctx, stepInterval) {
		cluster := s.Replicas.Root.Store.State().Cluster
		if cluster == nil {
			continue
		}

		var failures []error
		for _, key := range cluster.Keys {
			if key.State == structs.KeyStaged {
				failures = append(failures, s.activate(ctx, key, time.Since(began) > settleTime))
			}
		}
		if mayHaveStaleValues(cluster, time.Now()) {
			for _, home := range homesOfSecrets(s.Replicas) {
				failures = append(failures, s.reseal(ctx, home, cluster.SecretKeys[0]))
			}
		}

		if err := errors.Join(failures...); err != nil && ctx.Err() == nil {
			warning.Do(func() { s.Logger.Warn("a rotation of keys is held up", "error", err) })
		}
	}
}

func (s *Service) activate(ctx context.Context, key root.Key, settled bool) error {
	counted := s.takeCensus(ctx, s.Replicas.Root.Store.State())
	if !counted.mayActivate(key, s.Replicas, settled, time.Now()) {
		return nil
	}

	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return fsm.Commit(ctx, s.Replicas.Root, fsm.Origin{}, &root.ActivateKey{KeyKind: key.Kind, ID: key.ID}, nil)
}

// mayActivate reports whether a staged key has reached enough members. Settled says that those who are away are not waited for.
func (c *census) mayActivate(key root.Key, replicas *replica.Set, settled bool, now time.Time) bool {
	lacking := c.dependentsOf(key, replicas, nil)
	arrived := lacking.count == 0 || settled && !lacking.settling

	if key.Kind == structs.KeySecret {
		// What is sealed under it must outlast the loss of any minority of the servers.
		return arrived && 2*c.holders(key.ID) > c.asked
	}
	return arrived || settled && now.Sub(key.CreatedAt) > gossipPatience
}

func mayHaveStaleValues(cluster *root.Cluster, now time.Time) bool {
	return len(cluster.SecretKeys) > 1 ||
		slices.ContainsFunc(cluster.RetiredSecretKeys, func(retired root.RetiredKey) bool { return now.Sub(retired.At) < eraseAfter })
}

// home is an entitlement with secrets, as its shard or the fleet jobs' store has it.
type home struct {
	entitlement *shard.Entitlement
	group       string
	log         fsm.Log
}

func homesOfSecrets(replicas *replica.Set) (homes []home) {
	for record := range replicas.Root.Store.State().Entitlements() {
		if e := replicas.StateOf(record.Name).Entitlement(record.Name); e != nil && e.SecretCount() > 0 {
			homes = append(homes, home{e, record.Shard, replicas.Home(record.Name)})
		}
	}
	for e := range replicas.Fleet.Store.State().Entitlements() {
		homes = append(homes, home{e, root.Group, replicas.Fleet})
	}
	return homes
}

// reseal takes one log entry's worth of an entitlement's values, so that a large one does not hold up the others.
func (s *Service) reseal(ctx context.Context, home home, keyID string) (unreadable error) {
	if s.Replicas.Group(home.group).Leader() == "" {
		return nil
	}

	command, size := &shard.ResealSecrets{Entitlement: home.entitlement.Name}, 0
	for name, value := range valuesOf(home.entitlement) {
		if value.Sealed.KeyID == keyID || size >= maxResealBytes {
			continue
		}
		sealed, err := s.Ring.Reseal(keyID, command.Entitlement, name, value.Sealed)
		if err != nil {
			unreadable = err
			continue
		}
		command.Values = append(command.Values, shard.Resealed{Name: name, Version: value.Version, Sealed: sealed})
		size += len(name) + len(sealed.KeyID) + len(sealed.Box) + len(sealed.Fingerprint)
	}
	if len(command.Values) == 0 {
		return unreadable
	}

	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return errors.Join(unreadable, fsm.Commit(ctx, home.log, fsm.Origin{}, command, nil))
}
