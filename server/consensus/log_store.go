package consensus

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
)

// appliedKey holds an index that is known to be committed, beside Raft's own keys.
var appliedKey = []byte("TwineApplied")

// logStore guards the writes to a group's log, and keeps its newest entries in memory.
type logStore struct {
	disk
	dir    string
	limits limits
	fail   func(error)
	tail   tail

	// live says that Raft is running, and must no longer see a write fail.
	live atomic.Bool

	// unsnapshotted is the weight that was logged since the last snapshot. grown is
	// sent to while that is past the limit.
	unsnapshotted atomic.Int64
	grown         chan struct{}
}

func newLogStore(file disk, dir string, limits limits, fail func(error)) *logStore {
	return &logStore{
		disk:   file,
		dir:    dir,
		limits: limits,
		fail:   fail,
		tail:   tail{limit: limits.tailWeight},
		grown:  make(chan struct{}, 1),
	}
}

// load reads the entries after a snapshot, in order.
func (s *logStore) load(after uint64, visit func(*raft.Log)) error {
	last, err := s.LastIndex()
	if err != nil {
		return err
	}

	for index := after + 1; index <= last; index++ {
		log := new(raft.Log)
		if err := s.disk.GetLog(index, log); err != nil {
			return fmt.Errorf("entry %d: %w", index, err)
		}

		s.remember(log)
		visit(log)
	}
	return nil
}

func (s *logStore) remember(log *raft.Log) {
	s.tail.add(log)

	if s.unsnapshotted.Add(weigh(log.Data)) >= s.limits.snapshotWeight {
		select {
		case s.grown <- struct{}{}:
		default:
		}
	}
}

func (s *logStore) GetLog(index uint64, log *raft.Log) error {
	if s.tail.get(index, log) {
		return nil
	}
	return s.disk.GetLog(index, log)
}

func (s *logStore) StoreLog(log *raft.Log) error { return s.StoreLogs([]*raft.Log{log}) }

func (s *logStore) StoreLogs(logs []*raft.Log) error {
	if err := s.write(func() error { return s.disk.StoreLogs(logs) }); err != nil {
		return err
	}

	for _, log := range logs {
		s.remember(log)
	}
	return nil
}

func (s *logStore) DeleteRange(first, last uint64) error {
	s.tail.remove(first, last)
	return s.write(func() error { return s.disk.DeleteRange(first, last) })
}

func (s *logStore) Set(key, value []byte) error {
	return s.write(func() error { return s.disk.Set(key, value) })
}

func (s *logStore) SetUint64(key []byte, value uint64) error {
	return s.write(func() error { return s.disk.SetUint64(key, value) })
}

// saveApplied reports no error, since a failed write fails the group.
func (s *logStore) saveApplied(index uint64) { _ = s.SetUint64(appliedKey, index) }

func (s *logStore) savedApplied() (uint64, error) {
	index, err := s.GetUint64(appliedKey)
	if errors.Is(err, raftboltdb.ErrKeyNotFound) {
		return 0, nil
	}
	return index, err
}

func (s *logStore) close() error {
	if err := s.Close(); err != nil {
		return fmt.Errorf("close the log in %s: %w", s.dir, err)
	}
	return nil
}

// write fails the group if a write fails or hangs. Under a running Raft it then
// never returns an error. The write may yet land, and Raft would go on as if it
// had not, which can overwrite committed entries; for a term, Raft would panic.
func (s *logStore) write(operation func() error) error {
	returned := make(chan struct{})
	watchdog := time.AfterFunc(s.limits.stall, func() { s.failUnless(returned) })

	err := writeError(s.dir, operation())
	watchdog.Stop()
	close(returned)

	if err != nil {
		s.fail(err)
		if s.live.Load() {
			select {}
		}
	}
	return err
}

// failUnless gives a write a last moment. The timer also runs out when the whole
// process was stopped, and then the write returns as soon as it goes on.
func (s *logStore) failUnless(returned <-chan struct{}) {
	select {
	case <-returned:
	case <-time.After(s.limits.stall / 10):
		s.fail(fmt.Errorf("a write to %s has hung for %s: check the disk, and start the server again",
			s.dir, s.limits.stall))
	}
}
