package consensus

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/twine/twine/api/durable"
)

const lockTimeout = time.Second

// disk is the file that holds a group's log and votes.
type disk interface {
	raft.LogStore
	raft.StableStore
	Close() error
}

func openDisk(dir string) (disk, error) {
	if err := claimDirectory(dir); err != nil {
		return nil, err
	}

	file, err := raftboltdb.New(raftboltdb.Options{
		Path:                    filepath.Join(dir, logFile),
		MsgpackUseNewTimeFormat: true,
		BoltOptions: &bbolt.Options{
			Timeout:        lockTimeout,
			NoFreelistSync: true,
			FreelistType:   bbolt.FreelistMapType,
		},
	})
	if err != nil {
		return nil, explainOpenError(dir, err)
	}
	if err := durable.Sync(dir, filepath.Dir(dir)); err != nil {
		return nil, errors.Join(writeError(dir, err), file.Close())
	}
	return file, nil
}

func explainOpenError(dir string, err error) error {
	_, system := errors.AsType[syscall.Errno](err)

	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return fmt.Errorf("another process is using %s: stop it, or choose another data dir", dir)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("this user may not open the state in %s: run the server as the user that owns it", dir)
	case system:
		return writeError(dir, err)
	}
	return damaged(dir, err)
}
