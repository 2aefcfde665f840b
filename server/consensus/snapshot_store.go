package consensus

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// snapshotStore keeps a group's newest snapshot, and keeps the log in step with it.
// An older one would be of no use, since the log that follows it is gone.
type snapshotStore struct {
	*raft.FileSnapshotStore
	log  *logStore
	fail func(error)

	adopting sync.Mutex
	// newest has index zero while there is no snapshot.
	newest atomic.Pointer[raft.SnapshotMeta]
}

func openSnapshots(dir string, log *logStore, fail func(error)) (*snapshotStore, error) {
	// Raft never removes what a crash left half written. The pattern is fixed, so it cannot be wrong.
	unfinished, _ := fs.Glob(os.DirFS(dir), "snapshots/*.tmp")
	for _, path := range unfinished {
		if err := os.RemoveAll(filepath.Join(dir, path)); err != nil {
			return nil, writeError(dir, err)
		}
	}

	files, err := raft.NewFileSnapshotStoreWithLogger(dir, 1, hclog.NewNullLogger())
	if err != nil {
		return nil, writeError(dir, err)
	}
	stored, err := files.List()
	if err != nil {
		return nil, damaged(dir, err)
	}

	s := &snapshotStore{FileSnapshotStore: files, log: log, fail: fail}
	s.newest.Store(&raft.SnapshotMeta{})
	if len(stored) > 0 {
		err = s.adopt(stored[0])
	}
	return s, err
}

// adopt drops the entries up to a snapshot unless the log agrees with it. Raft
// leaves them after an install, though they may never have been committed, and
// would hand them on if this server came to lead.
func (s *snapshotStore) adopt(snapshot *raft.SnapshotMeta) error {
	s.adopting.Lock()
	defer s.adopting.Unlock()

	if snapshot.Index < s.newest.Load().Index {
		return nil
	}
	s.newest.Store(snapshot)

	var log raft.Log
	err := s.log.GetLog(snapshot.Index, &log)
	if err == nil && log.Term == snapshot.Term {
		return nil
	}
	if err != nil && !errors.Is(err, raft.ErrLogNotFound) {
		return damaged(s.log.dir, err)
	}
	return s.log.DeleteRange(0, snapshot.Index)
}

func (s *snapshotStore) Create(version raft.SnapshotVersion, index, term uint64,
	members raft.Configuration, membersIndex uint64, transport raft.Transport,
) (raft.SnapshotSink, error) {
	sink, err := s.FileSnapshotStore.Create(version, index, term, members, membersIndex, transport)
	if err != nil {
		return nil, s.check(err)
	}

	meta := raft.SnapshotMeta{ID: sink.ID(), Index: index, Term: term}
	return &snapshotSink{SnapshotSink: sink, store: s, meta: meta}, nil
}

// check fails the group on an error. Raft would only log it, and let the log grow without bound.
func (s *snapshotStore) check(err error) error {
	if err != nil {
		s.fail(writeError(s.log.dir, err))
	}
	return err
}

type snapshotSink struct {
	raft.SnapshotSink
	store *snapshotStore
	meta  raft.SnapshotMeta
}

func (s *snapshotSink) Write(data []byte) (int, error) {
	written, err := s.SnapshotSink.Write(data)
	s.meta.Size += int64(written)
	return written, s.store.check(err)
}

func (s *snapshotSink) Close() error {
	if err := s.SnapshotSink.Close(); err != nil {
		return s.store.check(err)
	}

	err := s.store.adopt(&s.meta)
	if err != nil {
		s.store.fail(err)
	}
	return err
}
