package consensus

import (
	"context"
	"errors"

	"github.com/hashicorp/raft"

	"github.com/twine/twine/fsm"
)

// recoverMachine loads the snapshot and the entries that are known to have been
// committed. Raft itself would apply no entry before an election, and a server
// needs its state to find the others, and to answer while there is no leader.
func (g *Group) recoverMachine() error {
	base, err := g.restoreSnapshot()
	if err != nil {
		return err
	}

	applied, err := g.log.savedApplied()
	if err != nil {
		return damaged(g.log.dir, err)
	}

	var batch []fsm.Entry
	err = g.log.load(base, func(log *raft.Log) {
		if log.Type != raft.LogCommand || log.Index > applied {
			return
		}

		g.applier.replayed = log.Index
		batch = append(batch, entryOf(log))
		if len(batch) == batchEntries {
			g.applier.apply(batch)
			batch = nil
		}
	})
	if err != nil {
		return damaged(g.log.dir, err)
	}

	g.applier.apply(batch)
	return context.Cause(g.healthy)
}

// restoreSnapshot returns the index of the snapshot, or zero if there is none.
func (g *Group) restoreSnapshot() (uint64, error) {
	newest := g.snapshots.newest.Load()
	if newest.Index == 0 {
		return 0, nil
	}

	_, contents, err := g.snapshots.Open(newest.ID)
	if err != nil {
		return 0, damaged(g.log.dir, err)
	}
	return newest.Index, errors.Join(g.applier.Restore(contents), contents.Close())
}
