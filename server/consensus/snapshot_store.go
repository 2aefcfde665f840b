package consensus

import (
	"errors"
	"fmt"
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

	files, err := openSnapshotFiles(dir)
	if err != nil {
		return nil, writeError(dir, err)
	}
	newest, err := newestSnapshot(files, dir)
	if err != nil {
		return nil, damaged(dir, err)
	}

	s := &snapshotStore{FileSnapshotStore: files, log: log, fail: fail}
	s.newest.Store(&raft.SnapshotMeta{})
	if newest != nil {
		err = s.adopt(newest)
	}
	return s, err
}

func openSnapshotFiles(dir string) (*raft.FileSnapshotStore, error) {
	return raft.NewFileSnapshotStoreWithLogger(dir, 1, hclog.NewNullLogger())
}

// newestSnapshot returns nil if there is none. Raft passes over one whose description it cannot
// read, and with no log after it the server would then vote as if it had never held anything.
func newestSnapshot(files *raft.FileSnapshotStore, dir string) (*raft.SnapshotMeta, error) {
	stored, err := files.List()
	if err != nil {
		return nil, err
	}
	if len(stored) > 0 {
		return stored[0], nil
	}

	found, _ := fs.Glob(os.DirFS(dir), "snapshots/*-*[0-9]") // The pattern is fixed, so it cannot be wrong.
	if len(found) > 0 {
		return nil, fmt.Errorf("%s/meta.json cannot be read", found[0])
	}
	return nil, nil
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
