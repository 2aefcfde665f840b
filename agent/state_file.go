package agent

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-msgpack/v2/codec"

	"github.com/twine/twine/agent/reconcile"
	"github.com/twine/twine/api/durable"
)

const (
	stateFileName   = "tasks.state"
	stateFileFormat = 1
)

var msgpack = &codec.MsgpackHandle{WriteExt: true}

// stateFile wraps the reconciler's state. It has a checksum because a set that
// was read wrongly would stop tasks.
type stateFile struct {
	Format   int    `codec:"format"`
	Checksum uint32 `codec:"checksum"`
	State    []byte `codec:"state"`
}

func saveState(dir string, stored *reconcile.Stored) error {
	file := stateFile{Format: stateFileFormat}
	if err := codec.NewEncoderBytes(&file.State, msgpack).Encode(stored); err != nil {
		return err
	}
	file.Checksum = crc32.ChecksumIEEE(file.State)

	var data []byte
	if err := codec.NewEncoderBytes(&data, msgpack).Encode(file); err != nil {
		return err
	}
	return durable.WriteFile(filepath.Join(dir, stateFileName), data, 0o600)
}

// loadState returns nil when there is no state. A damaged file is set aside, and counts as none.
func loadState(dir string, logger hclog.Logger) (*reconcile.Stored, error) {
	path := filepath.Join(dir, stateFileName)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}

	var file stateFile
	if err == nil {
		err = codec.NewDecoderBytes(data, msgpack).Decode(&file)
	}
	if err := durable.CheckFormat(path, file.Format, stateFileFormat); err != nil {
		return nil, err
	}

	stored := new(reconcile.Stored)
	if err == nil && file.Checksum == crc32.ChecksumIEEE(file.State) &&
		codec.NewDecoderBytes(file.State, msgpack).Decode(stored) == nil {
		return stored, nil
	}

	// The decoder's errors are left out, since they can quote a task's environment.
	aside := path + ".damaged"
	if err := os.Rename(path, aside); err != nil {
		return nil, fmt.Errorf("%s cannot be read or set aside: %w", path, err)
	}
	logger.Warn("a damaged state file was set aside; tasks are left as they are until a server answers", "path", aside)
	return nil, nil
}

// diskProblem is the same sentence for as long as the cause is the same.
func diskProblem(dir string, err error) string {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Sprintf("the disk that holds %s is full, so no new task starts until space is freed", dir)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return fmt.Sprintf("the agent cannot write to %s, so no new task starts: %v", dir, err)
}
