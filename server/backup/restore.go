package backup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/twine/twine/api/archive"
	"github.com/twine/twine/api/peer"
	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/consensus"
	"github.com/twine/twine/server/founding"
	"github.com/twine/twine/server/keyring"
	"github.com/twine/twine/server/migrate"
	"github.com/twine/twine/server/replica"
)

// clockSlack is how far a restoring machine's clock may be behind that of the server which took the snapshot.
const clockSlack = time.Minute

// Renew turns the snapshot's states into those that a restored cluster begins with. It writes nothing.
func (s *Snapshot) Renew(now time.Time) (failure error) {
	defer refuseOnPanic(&failure)

	// Generations, ids and fencing numbers all follow the clock.
	if now.Before(s.TakenAt.Add(-clockSlack)) {
		return fmt.Errorf("it was taken at %s, and this machine's clock says %s: set the clock",
			s.TakenAt.Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}

	cut := s.Cut
	failure = errors.Join(cut.Root.Do(now, &root.BeginRestore{TakenAt: s.TakenAt}, nil), cut.Fleet.Do(now, &shard.BeginRestore{}, nil))

	// Root has called off every migration that it had not decided, so each shard thaws or drops what is in transit.
	view := migrate.View{Root: cut.Root.State(), Shard: func(name string) *shard.State { return cut.Shards[name].State() }}
	for name, store := range cut.Shards {
		courier := migrate.NewCourier(name)
		for step := courier.Next(view, now); !step.None() && failure == nil; step = courier.Next(view, now) {
			failure = store.Do(now, step.Command, nil)
		}
		failure = errors.Join(failure, store.Do(now, &shard.BeginRestore{}, nil))
	}
	return failure
}

// Install makes a snapshot that has been renewed the state of a server that leads every group alone. Dir must not exist.
// It knows of no other server, and hands out new tokens at its first start, as a founder does.
func (s *Snapshot) Install(dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	credentials, err := peer.OpenCredentials(dir)
	if err != nil {
		return err
	}

	pool := s.Cut.Root.State()
	if err := errors.Join(keyring.Import(dir, s.Keys), founding.Continue(dir, *pool.Cluster)); err != nil {
		return err
	}

	groups := map[string]fsm.Machine{root.Group: fsm.NewPair(s.Cut.Root, s.Cut.Fleet)}
	for record := range pool.Shards() {
		groups[replica.GroupName(record.Name, record.ID)] = s.Cut.Shards[record.Name]
	}

	id := peer.MemberID(credentials.PublicKey())
	for name, machine := range groups {
		index := machine.Applied()
		if name == root.Group {
			index = max(s.Cut.Root.Applied(), s.Cut.Fleet.Applied())
		}
		if err := consensus.Seed(filepath.Join(dir, replica.GroupsDir, name), id, machine, index); err != nil {
			return err
		}
	}
	return archive.SyncDir(dir)
}

// Salvage reads a snapshot out of the directory of a server that is not running, and changes nothing there.
func Salvage(dir string, now time.Time) (*Snapshot, error) {
	ring, err := keyring.Open(dir)
	if err != nil {
		return nil, err
	}

	s := &Snapshot{Keys: ring.Export(), Cut: &Cut{Root: root.NewStore(), Fleet: shard.NewStore(), Shards: map[string]*shard.Store{}}}
	replay := func(group string, machine fsm.Machine) error {
		last, err := consensus.Replay(filepath.Join(dir, replica.GroupsDir, group), machine)
		if last.After(s.TakenAt) {
			s.TakenAt = last.UTC()
		}
		return err
	}

	if err := replay(root.Group, fsm.NewPair(s.Cut.Root, s.Cut.Fleet)); err != nil {
		return nil, err
	}
	for record := range s.Cut.Root.State().Shards() {
		s.Cut.Shards[record.Name] = shard.NewStore()
		if err := replay(replica.GroupName(record.Name, record.ID), s.Cut.Shards[record.Name]); err != nil {
			return nil, err
		}
	}

	if s.TakenAt.IsZero() {
		s.TakenAt = now.UTC()
	}
	return s, s.check()
}
