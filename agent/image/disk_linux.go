package image

import (
	"io"
	"os"

	"github.com/moby/go-archive"
	"golang.org/x/sys/unix"
)

// freePercent goes by blocks or inodes, whichever is shorter. It is 100 if the directory does not exist.
func freePercent(dir string) int {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) != nil || disk.Blocks == 0 {
		return 100
	}
	free := disk.Bavail * 100 / disk.Blocks
	if disk.Files > 0 {
		free = min(free, disk.Ffree*100/disk.Files)
	}
	return int(free)
}

func syncFileSystem(dir string) error {
	handle, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Close() }()
	return os.NewSyscallError("syncfs", unix.Syncfs(int(handle.Fd())))
}

// extract writes a tar stream below dir and nowhere else. A layer keeps its owners, and has its whiteouts converted.
func extract(stream io.Reader, dir string, layer bool) error {
	options := &archive.TarOptions{NoLchown: true}
	if layer {
		options = &archive.TarOptions{WhiteoutFormat: archive.OverlayWhiteoutFormat, BestEffortXattrs: true}
	}
	return archive.Unpack(stream, dir, options)
}
