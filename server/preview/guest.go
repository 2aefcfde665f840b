package preview

import (
	"errors"
	"time"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/root"
	"github.com/twine/twine/fsm/shard"
)

// WithGuest returns a private stage to which an entitlement of another shard has migrated, with its family.
func (s Stage) WithGuest(guest *shard.Entitlement, from *shard.State, now time.Time) (Stage, error) {
	s.Root, s.Shard = s.Root.Copy(), s.Shard.Copy()
	owner := guest.Owner.Name
	if err := s.Root.Do(now, &root.BeginMigration{Entitlement: owner, To: s.Name}, nil); err != nil {
		return s, err
	}
	record := s.Root.State().Entitlement(owner)
	if record.Migration == nil {
		return s, nil // It has just arrived by itself.
	}

	id := record.Migration.ID
	stage, seal := &shard.Stage{Owner: owner, Migration: id}, &shard.Seal{Owner: owner, Migration: id}
	for chunk := range from.Family(owner).Chunks() {
		stage.Chunks, seal.Hashes = append(stage.Chunks, chunk), append(seal.Hashes, fsm.ChunkHash(chunk))
	}

	return s, errors.Join(
		s.Shard.Do(now, stage, nil),
		s.Shard.Do(now, seal, nil),
		s.Root.Do(now, &root.EndMigration{Entitlement: owner, ID: id}, nil),
		s.Shard.Do(now, &shard.EndTransit{Owner: owner, Migration: id, ID: record.ID, Epoch: record.Epoch + 1}, nil))
}
