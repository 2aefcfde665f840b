package consensus

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"github.com/twine/twine/api/durable"
	"github.com/twine/twine/fsm"
)

// Seed makes the directory of a new group that begins with the machine's state, and has the server
// with the id as its only member. Its log goes on from the index, which no store of the machine may be past.
func Seed(dir, id string, machine fsm.Machine, index uint64) error {
	if err := claimDirectory(dir); err != nil {
		return err
	}
	files, err := openSnapshotFiles(dir)
	if err != nil {
		return writeError(dir, err)
	}

	// The transport only encodes the addresses.
	_, transport := raft.NewInmemTransport(raft.ServerAddress(id))
	members := raft.Configuration{Servers: []raft.Server{{ID: raft.ServerID(id), Address: raft.ServerAddress(id)}}}
	sink, err := files.Create(raft.SnapshotVersionMax, max(index, 1), 1, members, 1, transport)
	if err != nil {
		return writeError(dir, err)
	}

	if err := machine.Snapshot()(sink); err != nil {
		return writeError(dir, errors.Join(err, sink.Cancel()))
	}
	return writeError(dir, errors.Join(sink.Close(), durable.Sync(dir, filepath.Dir(dir))))
}

// Replay brings an empty machine to the end of the log in a group's directory, which it only reads. It applies the
// entries that are not known to be committed too, since any of them may have been acknowledged. It returns the time of the last.
func Replay(dir string, machine fsm.Machine) (last time.Time, err error) {
	defer func() {
		if problem := recover(); problem != nil { // The store panics on a damaged file.
			err = fmt.Errorf("%v", problem)
		}
		if err != nil {
			err = fmt.Errorf("the state in %s cannot be read: %w", dir, err)
		}
	}()

	if _, err := os.Stat(filepath.Join(dir, formatFile)); err != nil {
		return last, err
	}
	if err := claimDirectory(dir); err != nil {
		return last, err
	}
	base, err := replaySnapshot(dir, machine)
	if err != nil {
		return last, err
	}

	options := &bbolt.Options{ReadOnly: true, Timeout: lockTimeout}
	file, err := raftboltdb.New(raftboltdb.Options{Path: filepath.Join(dir, logFile), BoltOptions: options})
	if err != nil {
		return last, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()

	end, err := file.LastIndex()
	for index := base + 1; index <= end && err == nil; index++ {
		var log raft.Log
		if err = file.GetLog(index, &log); err == nil && log.Type == raft.LogCommand {
			last = log.AppendedAt
			_, err = machine.Apply([]fsm.Entry{entryOf(&log)})
		}
	}
	return last, err
}

// replaySnapshot returns the index of the snapshot, or zero if there is none.
func replaySnapshot(dir string, machine fsm.Machine) (uint64, error) {
	files, err := openSnapshotFiles(dir)
	if err != nil {
		return 0, err
	}
	newest, err := newestSnapshot(files, dir)
	if newest == nil {
		return 0, err
	}

	_, contents, err := files.Open(newest.ID)
	if err != nil {
		return 0, err
	}
	return newest.Index, errors.Join(machine.Restore(contents), contents.Close())
}
