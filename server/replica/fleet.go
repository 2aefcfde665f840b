package replica

import (
	"context"

	"github.com/twine/twine/fsm"
	"github.com/twine/twine/fsm/shard"
	"github.com/twine/twine/server/consensus"
)

// Fleet is this server's replica of the fleet jobs. Their state has the form of a shard's, and lives in root's group.
type Fleet struct {
	Store *shard.Store

	group *consensus.Group
}

// Propose implements fsm.Log.
func (f *Fleet) Propose(ctx context.Context, entry []byte) ([]byte, error) {
	return fsm.GuestLog{Host: f.group}.Propose(ctx, entry)
}

// Impatient returns the log for a caller that has other servers to try.
func (f *Fleet) Impatient() fsm.Log { return fsm.GuestLog{Host: f.group.Impatient()} }
