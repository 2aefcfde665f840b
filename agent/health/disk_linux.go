package health

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/twine/twine/structs"
)

// probeName is the file that is written to see whether the disk takes writes.
const probeName = "health.probe"

func (m *Monitor) checkDisk(context.Context) (_ structs.Fault, known bool) {
	fault := structs.Fault{Check: "disk"}

	var stat syscall.Statfs_t
	err := errors.Join(syscall.Statfs(m.dir, &stat), probe(filepath.Join(m.dir, probeName)))
	free := structs.Bytes(stat.Bavail) * structs.Bytes(stat.Frsize)

	switch {
	case errors.Is(err, syscall.EROFS):
		fault.Reason, fault.Drain = "the disk of its data dir is read-only", true
	case errors.Is(err, syscall.EIO):
		fault.Reason, fault.Drain = "the disk of its data dir has I/O errors", true
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		fault.Reason = "the disk of its data dir is full"
	case err != nil:
		fault.Reason = fmt.Sprintf("its data dir cannot be written: %v", err)
	case free < m.config.MinFreeDisk && stat.Blocks > 0: // Some file systems, such as ramfs, have no size.
		fault.Reason = fmt.Sprintf("the disk of its data dir has less than %s free", m.config.MinFreeDisk)
	}
	return fault, true
}

func probe(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString("probe\n")
	return errors.Join(err, file.Sync(), file.Close(), os.Remove(path))
}
